"""One step down or up a Gaussian pyramid, with the binomial filter of Burt and Adelson."""

import numpy as np

from fusekit.filters.borders import Border, Floats
from fusekit.filters.gaussian import separable_filter

_TAPS = np.array([1, 4, 6, 4, 1]) / 16


def reduce(plane: Floats, border: Border = "symmetric") -> Floats:
    """Blur a plane and keep its even rows and columns."""
    return np.ascontiguousarray(separable_filter(plane, _TAPS, _TAPS, border)[::2, ::2])


def expand(plane: Floats, shape: tuple[int, ...]) -> Floats:
    """Interpolate a plane to the shape that it was reduced from, with a replicated border."""
    sparse = np.zeros((2 * plane.shape[0] + 4, 2 * plane.shape[1] + 4), plane.dtype)
    sparse[::2, ::2] = np.pad(plane, 1, mode="edge")
    smooth = separable_filter(sparse, 2 * _TAPS, 2 * _TAPS, "zero")
    return smooth[2 : 2 + shape[0], 2 : 2 + shape[1]]
