"""The Gaussian filter, cut off at a given radius as MATLAB's ``fspecial`` is."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fusekit.filters.borders import Border, opencv_border
from fusekit.typing import Floats


def gaussian_taps(sigma: float, radius: int) -> NDArray[np.float64]:
    """Return ``2 * radius + 1`` samples of a Gaussian, scaled to sum 1.

    >>> gaussian_taps(sigma=1, radius=1).round(2)
    array([0.27, 0.45, 0.27])
    """
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return taps / taps.sum()


def gaussian(image: Floats, sigma: float, radius: int, border: Border = "replicate") -> Floats:
    """Blur each channel of an H×W or H×W×C image.

    >>> gaussian(np.array([[0.0, 1, 0]]), sigma=1, radius=1).round(2)
    array([[0.27, 0.45, 0.27]])
    """
    taps = gaussian_taps(sigma, radius)
    return separable_filter(image, taps, taps, border)


def gaussian_gradient(plane: Floats, sigma: float, radius: int) -> tuple[Floats, Floats]:
    """Return the slopes across and down, as dense SIFT takes them.

    The filter is the central difference of a Gaussian, scaled to a magnitude sum of 2, which
    makes its sign that of a falling edge. The border is zero.

    >>> across, down = gaussian_gradient(np.tile(np.arange(9.0), (9, 1)), sigma=1, radius=2)
    >>> bool(across[4, 4] < 0)
    True
    """
    smooth = gaussian_taps(sigma, radius)
    slope = np.gradient(smooth)
    slope *= 2 / np.abs(slope).sum()
    across = separable_filter(plane, smooth, slope, "zero")
    return across, separable_filter(plane, slope, smooth, "zero")


def separable_filter(image: Floats, down: ArrayLike, across: ArrayLike, border: Border) -> Floats:
    """Correlate each channel with the outer product of two centred rows of taps.

    >>> separable_filter(np.array([[1.0, 4, 9]]), [1], [-1, 0, 1], "replicate")
    array([[3., 8., 5.]])
    """
    import cv2

    taps = (np.asarray(taps, image.dtype) for taps in (across, down))
    return cv2.sepFilter2D(image, -1, *taps, borderType=opencv_border(border)).reshape(image.shape)
