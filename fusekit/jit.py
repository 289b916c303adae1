"""The one way to compile a loop. This imports numba, so import kernels where they are used."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, overload

import numba

Loop = TypeVar("Loop", bound=Callable[..., Any])


@overload
def kernel(function: Loop, /) -> Loop: ...
@overload
def kernel(**options: Any) -> Callable[[Loop], Loop]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile a function with numba: serial, free of the GIL, and cached on disk.

    ``parallel=True`` aborts under fork and under concurrent threads, so kernels stay serial and
    `fusekit.threads` splits the work. Division by zero gives inf or NaN, as in NumPy: the check
    that raises instead would stop loops from being vectorised.

    The cache misses edits in other files, so keep a kernel beside the kernels that it calls.

    >>> kernel(lambda x: 2 * x)(21)
    42
    """
    if function is None:
        return partial(kernel, **options)
    jit = partial(numba.njit, nogil=True, error_model="numpy", **options)
    try:
        return jit(cache=True)(function)
    except RuntimeError:  # Neither the install nor the home folder can hold a cache.
        return jit()(function)
