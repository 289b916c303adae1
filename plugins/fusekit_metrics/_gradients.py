"""The Sobel and Prewitt gradients of every 3×3 window."""

from typing import NamedTuple

import numpy as np

from fusekit.typing import Floats

from ._tiles import window_counts


class Gradient(NamedTuple):
    """The change to the right, the change downwards, and the length of the two."""

    dx: Floats
    dy: Floats
    strength: Floats


def sobel(cut: Floats) -> Gradient:
    return _gradient(cut, centre=2.0)


def prewitt(cut: Floats) -> Gradient:
    return _gradient(cut, centre=1.0)


def _gradient(cut: Floats, centre: float) -> Gradient:
    from ._gradient_kernels import differentiate

    gradient = np.empty((3, *window_counts(cut, 3)))
    differentiate(cut, centre, gradient)
    return Gradient(*gradient)
