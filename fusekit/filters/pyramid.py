"""Steps down and up a pyramid, with the binomial filter of Burt and Adelson.

They take contiguous C×H×W planes. With `mirror`, the borders are those of OpenCV's ``pyrDown``
and ``pyrUp``. Without, they are those of Mertens' MATLAB code: symmetric on the way down and
replicated on the way up.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from fusekit.filters.borders import Floats
from fusekit.threads import split_rows


def reduce(fine: Floats, *, mirror: bool = False, out: Floats | None = None) -> Floats:
    """Blur the planes and keep their even rows and columns."""
    from fusekit.filters._pyramid_kernels import reduce_rows

    coarse = np.empty(_reduced_shape(fine.shape), fine.dtype) if out is None else out
    _require_next_level(fine, coarse)
    over_rows(partial(reduce_rows, fine, coarse, mirror), coarse.shape[1], fine.size)
    return coarse


def add_expanded(fine: Floats, coarse: Floats, factor: float = 1, *, mirror: bool = False) -> None:
    """Interpolate `coarse` to the size of `fine`, and add `factor` times it in place."""
    from fusekit.filters._pyramid_kernels import add_expanded_rows

    _require_next_level(fine, coarse)
    rows = partial(add_expanded_rows, fine, coarse, float(factor), mirror)
    over_rows(rows, fine.shape[1], fine.size)


def over_rows(function: Callable[[int, int], None], rows: int, samples: int) -> None:
    """Split rows among threads, for a kernel so quick that a thread needs many samples to pay."""
    split_rows(function, rows, samples // rows // 4)


def _require_next_level(fine: Floats, coarse: Floats) -> None:
    if coarse.shape != _reduced_shape(fine.shape):  # Kernels check no bounds.
        raise ValueError(f"Planes of shape {fine.shape} do not reduce to {coarse.shape}.")


def _reduced_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    *others, height, width = shape
    return *others, (height + 1) // 2, (width + 1) // 2
