"""Sums and means over square windows, at a cost that does not grow with the window."""

from functools import lru_cache
from typing import Literal

import numpy as np

from fusekit.filters.borders import Border, opencv_border
from fusekit.typing import Floats


def box_sum(image: Floats, radius: int, border: Border = "zero") -> Floats:
    """Sum the window of side ``2 * radius + 1`` around each pixel, for each channel.

    >>> box_sum(np.ones((1, 3)), radius=1)
    array([[2., 3., 2.]])
    """
    return _windows(image, 2 * radius + 1, radius, border)


def box_mean(
    image: Floats,
    radius: int,
    border: Border | Literal["inside"] = "inside",
    out: Floats | None = None,
) -> Floats:
    """Average the window around each pixel: by default, the part of it inside the image.

    `out` is contiguous, and may be the image itself.

    >>> box_mean(np.array([[0.0, 6, 0]]), radius=1)
    array([[3., 2., 3.]])
    """
    side = 2 * radius + 1
    means = _windows(image, side, radius, "zero" if border == "inside" else border, True, out)
    if border == "inside":
        for lines in (means, means.swapaxes(0, 1)):
            _make_up_for_outside(lines, radius)
    return means


def patch_sums(plane: Floats, side: int) -> Floats:
    """Sum each patch that lies wholly inside the plane. A patch's top left corner indexes it.

    >>> patch_sums(np.ones((2, 3)), side=2)
    array([[4., 4.]])
    """
    height, width = plane.shape
    return _windows(plane, side, 0, "zero")[: height - side + 1, : width - side + 1]


def spread(values: Floats, side: int) -> Floats:
    """Add each patch's value to all the pixels that it covers: the adjoint of `patch_sums`.

    >>> spread(np.ones((1, 2)), side=2)[0]
    array([1., 2., 1.])
    """
    return _windows(np.pad(values, (0, side - 1)), side, side - 1, "zero")


def _windows(
    image: Floats,
    side: int,
    before: int,
    border: Border,
    mean: bool = False,
    out: Floats | None = None,
) -> Floats:
    """Sum or average windows that start `before` pixels up and left."""
    import cv2

    window = {"ksize": (side, side), "anchor": (before, before), "normalize": mean}
    sums = cv2.boxFilter(image, -1, dst=out, **window, borderType=opencv_border(border))
    return sums.reshape(image.shape)


def _make_up_for_outside(lines: Floats, radius: int) -> None:
    """Rescale the means of the first and last lines, which counted zeros beyond the edge."""
    for edge, gains in _edge_gains(len(lines), radius):
        lines[edge].T[...] *= gains


@lru_cache(maxsize=256)
def _edge_gains(length: int, radius: int) -> list[tuple[slice, Floats]]:
    reach = np.minimum(np.arange(length), radius)
    gains = (2 * radius + 1) / (reach + reach[::-1] + 1)
    edges = slice(radius), slice(max(length - radius, radius), None)
    return [(edge, gains[edge]) for edge in edges]
