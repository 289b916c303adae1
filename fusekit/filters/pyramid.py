"""Steps down and up a pyramid, with the binomial filter of Burt and Adelson.

They take contiguous C×H×W planes. With `mirror`, the borders are those of OpenCV's ``pyrDown``
and ``pyrUp``. Without, they are those of Mertens' MATLAB code: symmetric on the way down and
replicated on the way up.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from fusekit.threads import split_rows
from fusekit.typing import Floats, Plane


def reduce(fine: Floats, *, mirror: bool = False, out: Floats | None = None) -> Floats:
    """Blur the planes and keep their even rows and columns.

    >>> reduce(np.ones((3, 9, 8))).shape
    (3, 5, 4)
    """
    from fusekit.filters._pyramid_kernels import reduce_rows

    coarse = np.empty(halved_shape(fine.shape), fine.dtype) if out is None else out
    _require_next_level(fine, coarse)
    over_rows(partial(reduce_rows, fine, coarse, mirror), coarse.shape[1], fine.size)
    return coarse


def add_expanded(fine: Floats, coarse: Floats, factor: float = 1, *, mirror: bool = False) -> None:
    """Interpolate `coarse` to the size of `fine`, and add `factor` times it in place.

    >>> add_expanded(fine := np.ones((1, 2, 2)), np.full((1, 1, 1), 3.0))
    >>> fine.item(0)
    4.0
    """
    from fusekit.filters._pyramid_kernels import add_expanded_rows

    _require_next_level(fine, coarse)
    rows = partial(add_expanded_rows, fine, coarse, float(factor), mirror)
    over_rows(rows, fine.shape[1], fine.size)


def halve(plane: Plane) -> Floats:
    """Average the 2×2 blocks of a plane, in floats. An odd side has its last line repeated.

    >>> halve(np.array([[0.0, 2, 8]]))
    array([[1., 8.]])
    """
    import cv2

    plane = plane.astype(np.result_type(plane, np.float32), copy=False)
    odd_rows, odd_columns = (side % 2 for side in plane.shape)
    if odd_rows or odd_columns:
        plane = cv2.copyMakeBorder(plane, 0, odd_rows, 0, odd_columns, cv2.BORDER_REPLICATE)
    return cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def over_rows(function: Callable[[int, int], None], rows: int, samples: int) -> None:
    """Split rows among threads, for a kernel so quick that a thread needs many samples to pay.

    >>> over_rows(print, rows=4, samples=16)
    0 4
    """
    split_rows(function, rows, samples // rows // 4)


def _require_next_level(fine: Floats, coarse: Floats) -> None:
    if coarse.shape != halved_shape(fine.shape):  # Kernels check no bounds.
        raise ValueError(f"Planes of shape {fine.shape} do not reduce to {coarse.shape}.")


def halved_shape(shape: Sequence[int]) -> tuple[int, ...]:
    """Return the shape of planes after `reduce` or `halve`.

    >>> halved_shape((3, 9, 8))
    (3, 5, 4)
    """
    *others, height, width = shape
    return *others, (height + 1) // 2, (width + 1) // 2
