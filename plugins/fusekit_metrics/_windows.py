"""Local means, variances and covariances under a sliding window, and SSIM from them."""

from typing import NamedTuple

import numpy as np

from fusekit.filters import gaussian_taps
from fusekit.typing import Floats

from ._tiles import window_counts

SNAP = 1e-9
"""Moments smaller than this are the rounding noise of a flat window."""


class Moments(NamedTuple):
    """Pixels, and the mean and variance of each window that lies wholly inside them."""

    pixels: Floats
    mean: Floats
    variance: Floats


class Similarity(NamedTuple):
    """For each window of two images: SSIM, SSIM without luminance, and the covariance."""

    ssim: Floats
    structure: Floats
    covariance: Floats


class Window:
    """A square, separable window.

    Parameters
    ----------
    weights
        Along one axis. They are symmetric and odd in number.
    floor
        Variances and covariances of smaller magnitude become exactly 0.
    stabilisers
        SSIM's constants C1 and C2.
    """

    def __init__(
        self,
        weights: Floats,
        *,
        floor: float = 0.0,
        stabilisers: tuple[float, float] = ((0.01 * 255) ** 2, (0.03 * 255) ** 2),
    ) -> None:
        self.weights, self.floor, self.stabilisers = weights, floor, stabilisers
        self.side = len(weights)
        self._half = tuple(weights[: self.side // 2 + 1].tolist())

    def blur(self, cut: Floats, row_step: int = 1) -> Floats:
        """Return the weighted sum of each window that lies wholly inside a contiguous array."""
        from ._window_kernels import blur

        rows, columns = window_counts(cut, self.side)
        result = np.empty((-(-rows // row_step), columns))
        blur(cut, self._half, row_step, result)
        return result

    def moments(self, cut: Floats) -> Moments:
        mean = self.blur(cut)
        return Moments(cut, mean, self._centred(cut * cut, mean, mean))

    def covariance(self, first: Moments, second: Moments) -> Floats:
        if first is second:
            return first.variance
        return self._centred(first.pixels * second.pixels, first.mean, second.mean)

    def similarity(self, first: Moments, second: Moments) -> Similarity:
        from ._window_kernels import compare_windows

        covariance = self.covariance(first, second)
        maps = np.empty((2, *covariance.shape))
        means, variances = (first.mean, second.mean), (first.variance, second.variance)
        compare_windows(means, variances, covariance, self.stabilisers, maps)
        return Similarity(maps[0], maps[1], covariance)

    def _centred(self, products: Floats, first_mean: Floats, second_mean: Floats) -> Floats:
        from ._window_kernels import centre_products

        covariance = self.blur(products)
        centre_products(covariance, first_mean, second_mean, self.floor)
        return covariance


STANDARD = Window(gaussian_taps(1.5, 5))
"""The window of SSIM's paper."""
