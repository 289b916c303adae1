"""The one way to compile a loop. This imports numba, so import kernels where they are used."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
from numba.core.caching import FunctionCache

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
    # No C code calls a kernel, and a wrapper for that takes a tenth of the time to compile.
    jit = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    compiled = jit(function)
    with suppress(RuntimeError):  # Neither the install nor the home folder can hold a cache.
        compiled._cache = _SharedCache(function)
    return compiled


def helper(**options: Any) -> Callable[[Loop], Loop]:
    """Compile a function that only kernels call, in less time. A call from Python would crash.

    >>> double = helper()(lambda x: 2 * x)
    >>> kernel(lambda x: double(x) + 1)(20)
    41
    """
    return kernel(no_cpython_wrapper=True, **options)


class _SharedCache(FunctionCache):  # type: ignore[misc]
    """numba's cache, which processes write in turn.

    Two that saved different signatures of a kernel at once could both take the same file, and the
    index would then lead one signature to the other's code.
    """

    def save_overload(self, sig: Any, data: Any) -> None:
        from filelock import FileLock

        with FileLock(Path(self.cache_path, "kernels.lock")):
            super().save_overload(sig, data)
