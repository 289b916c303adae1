"""Sums and means over square windows, at a cost that does not grow with the window."""

from typing import Literal

import numpy as np

from fusekit.filters.borders import Border, Floats, opencv_border


def box_sum(image: Floats, radius: int, border: Border = "zero") -> Floats:
    """Sum the window of side ``2 * radius + 1`` around each pixel, for each channel."""
    return _window_sums(image, 2 * radius + 1, radius, border)


def box_mean(image: Floats, radius: int, border: Border | Literal["inside"] = "inside") -> Floats:
    """Average the window around each pixel: by default, the part of it inside the image."""
    if border != "inside":
        return box_sum(image, radius, border) / (2 * radius + 1) ** 2
    rows, columns = (_inside(length, radius).astype(image.dtype) for length in image.shape[:2])
    counts = np.outer(rows, columns)
    return box_sum(image, radius) / (counts if image.ndim == 2 else counts[..., None])


def patch_sums(plane: Floats, side: int) -> Floats:
    """Sum each patch that lies wholly inside the plane. A patch's top left corner indexes it."""
    height, width = plane.shape
    return _window_sums(plane, side, 0, "zero")[: height - side + 1, : width - side + 1]


def spread(values: Floats, side: int) -> Floats:
    """Add each patch's value to all the pixels that it covers: the adjoint of `patch_sums`."""
    return _window_sums(np.pad(values, (0, side - 1)), side, side - 1, "zero")


def _window_sums(image: Floats, side: int, before: int, border: Border) -> Floats:
    import cv2

    window = {"ksize": (side, side), "anchor": (before, before), "normalize": False}
    sums = cv2.boxFilter(image, -1, **window, borderType=opencv_border(border))
    return sums.reshape(image.shape)


def _inside(length: int, radius: int) -> Floats:
    centres = np.arange(length, dtype=float)
    return np.minimum(centres, radius) + np.minimum(centres[::-1], radius) + 1
