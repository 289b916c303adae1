"""Visual information fidelity: summed over the sources, and in its form for fusion."""

from collections.abc import Iterator, Sequence
from math import inf

import numpy as np

from fusekit.filters import gaussian_taps
from fusekit.metric import metric
from fusekit.picture import Picture
from fusekit.typing import Floats

from ._tiles import window_counts, window_map, window_mean
from ._windows import Window

WINDOWS = [Window(gaussian_taps(side / 5, side // 2)) for side in (17, 9, 5, 3)]
FLAT = 1e-10
"""A window with less variance than this is flat."""
VIF_NOISE = 2.0
"""The variance of the noise that vif takes the eye to add."""

_VIFF_NOISE = 0.005 * 255**2
_VIFF_WEIGHTS = (1, 0, 0.15, 1)


@metric(
    title="VIF", better="higher", bounds=(0, inf), min_side=41, citation="Sheikh and Bovik 2006"
)
def vif(fused: Picture, sources: Sequence[Picture]) -> float:
    """Visual information fidelity to each source, in the pixel domain, summed.

    A source that equals the fused image adds 1, and a constant one makes the score NaN. Some
    toolkits print this score under the name of `viff`.
    """
    totals = np.zeros((len(sources), 2))
    for window, pictures in _scales([fused, *sources]):
        count = np.prod(window_counts(pictures[0].pixels, window.side))
        totals += count * _information(pictures, window, VIF_NOISE, group_size=1)
    received, sent = totals.T
    return (received / sent).sum()


@metric(title="VIFF", better="higher", bounds=(0, inf), min_side=41, citation="Han 2013")
def viff(fused: Picture, sources: Sequence[Picture]) -> float:
    """Visual information fidelity for fusion, VIFF, at four scales.

    It can pass 1 when the fused image has more contrast than its sources.
    """
    total = 0.0
    for (window, pictures), weight in zip(_scales([fused, *sources]), _VIFF_WEIGHTS, strict=True):
        if weight:
            (means,) = _information(pictures, window, _VIFF_NOISE, group_size=len(sources))
            received, sent = means + 1e-7
            total += weight * (received / sent)
    return total / sum(_VIFF_WEIGHTS)


def _scales(pictures: Sequence[Picture]) -> Iterator[tuple[Window, Sequence[Picture]]]:
    yield WINDOWS[0], pictures
    for window in WINDOWS[1:]:
        pictures = [picture.cached(_decimated, window) for picture in pictures]
        yield window, pictures


def _information(
    pictures: Sequence[Picture], window: Window, visual_noise: float, *, group_size: int
) -> Floats:
    """Return the mean information that the first picture received, and that was sent to it.

    There is a row for each group of sources. In a group, each window counts the source whose gain
    is the smallest.
    """
    from ._window_kernels import keep_weakest_channel

    def totals(*cuts: Floats) -> Floats:
        fused = window.moments(cuts[0])
        weakest = np.full(((len(cuts) - 1) // group_size, 3, *fused.mean.shape), np.inf)
        for index, source in enumerate(map(window.moments, cuts[1:])):
            covariance = window.covariance(source, fused)
            group = weakest[index // group_size]
            keep_weakest_channel(
                source.variance, fused.variance, covariance, FLAT, visual_noise, group
            )
        return np.log(weakest[:, 1:]).sum(axis=(2, 3)) / np.log(10)

    return window_mean(totals, [each.pixels for each in pictures], window.side)


def _decimated(picture: Picture, window: Window) -> Picture:
    """Blur, and keep the even rows and columns."""

    def reduced(cut: Floats) -> Floats:
        return window.blur(cut, row_step=2)[:, ::2]

    return picture.derive(window_map(reduced, [picture.pixels], window.side, step=2))
