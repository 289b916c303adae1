"""Visual information fidelity for fusion."""

from collections.abc import Sequence
from math import inf

import numpy as np

from fusekit.filters.gaussian import gaussian_taps
from fusekit.metric import metric
from fusekit.picture import Picture

from ._tiles import Floats, window_map, window_mean
from ._windows import Window

_WINDOWS = [Window(gaussian_taps(side / 5, side // 2)) for side in (17, 9, 5, 3)]
_SCALE_WEIGHTS = (1, 0, 0.15, 1)


@metric(better="higher", bounds=(0, inf), min_side=41, citation="Han 2013")
def viff(fused: Picture, sources: Sequence[Picture]) -> float:
    """Visual information fidelity for fusion, VIFF, at four scales.

    It can pass 1 when the fused image has more contrast than its sources.
    """
    pictures = [fused, *sources]
    total = 0.0
    for window, weight in zip(_WINDOWS, _SCALE_WEIGHTS, strict=True):
        if window is not _WINDOWS[0]:
            pictures = [picture.cached(_decimated, window) for picture in pictures]
        if weight:
            total += weight * _fidelity(pictures, window)
    return total / sum(_SCALE_WEIGHTS)


def _fidelity(pictures: Sequence[Picture], window: Window) -> float:
    """Return the share of the sources' information that reaches the first picture."""
    from ._window_kernels import keep_weakest_channel

    def totals(*cuts: Floats) -> Floats:
        fused = window.moments(cuts[0])
        weakest = np.full((3, *fused.mean.shape), np.inf)
        for source in map(window.moments, cuts[1:]):
            covariance = window.covariance(source, fused)
            keep_weakest_channel(source.variance, fused.variance, covariance, weakest)
        return np.log(weakest[1:]).sum(axis=(1, 2)) / np.log(10)

    received, sent = window_mean(totals, [each.pixels for each in pictures], window.side) + 1e-7
    return received / sent


def _decimated(picture: Picture, window: Window) -> Picture:
    """Blur, and keep the even rows and columns."""

    def reduced(cut: Floats) -> Floats:
        return window.blur(cut, row_step=2)[:, ::2]

    return picture.derive(window_map(reduced, [picture.pixels], window.side, step=2))
