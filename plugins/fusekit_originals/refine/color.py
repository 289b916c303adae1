"""Hue and saturation from the frames that have them right."""

import numpy as np

from fusekit.filters import gaussian_blur, to_gray
from fusekit.typing import Floats

_SHOULDER = 0.2  # A channel this close to white begins to shift the hue.
_WELL_LIT = 0.3  # Below this, the toe of a camera's curve does the same, and so does noise.
_CLIPPED_TRUST = 0.06  # So a partly clipped frame is still better than a nearly black one.
_SIGMA = 3
# Channels are brightened and darkened along a logistic curve that levels off at these values, as
# by a camera. In straight proportion, a dim orange turns salmon and a dim blue lavender.
_TOE, _TOP = -0.1, 1.5
_NEARLY_BLACK = 0.02
_TINY = 1e-6


def gray_of(planes: Floats) -> Floats:
    """Return the gray that the metrics see in C×H×W float32 planes."""
    return to_gray(planes.transpose(1, 2, 0), np.float32)


class Color:
    """How much more exposed each channel is than gray, averaged over C×H×W frames in 0..1."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._tints, self._total = np.zeros(shape, np.float32), np.zeros(shape[1:], np.float32)

    def add(self, planes: Floats) -> None:
        gray = gray_of(planes)
        unclipped = ((1 - planes.max(axis=0)) / _SHOULDER).clip(0, 1) ** 2
        lit = np.minimum((gray + _NEARLY_BLACK) / _WELL_LIT, 1) ** 2
        weight = gaussian_blur((unclipped + _CLIPPED_TRUST) * lit**2, _SIGMA, 3 * _SIGMA)
        # Outside the blur, or a white area would borrow the trust of its rim and turn gray.
        weight *= np.sqrt(np.maximum(1 - planes.min(axis=0), _TINY))
        self._total += weight
        exposure = _to_exposure(gray)
        for tint, plane in zip(self._tints, planes, strict=True):
            tint += weight * (_to_exposure(plane) - exposure)

    def paint(self, target: Floats) -> Floats:
        """Return planes whose luma is `target`.

        A colour that cannot be so bright or so dark loses saturation, and keeps its hue.
        """
        level, gain = target.clip(0, 1), np.ones_like(target)
        chroma = _from_exposure(self._tints / self._total + _to_exposure(level))
        chroma -= gray_of(chroma)
        for room, need in ((1 - level, chroma.max(axis=0)), (level, -chroma.min(axis=0))):
            np.minimum(gain, room / np.maximum(need, _TINY), out=gain)
        chroma *= gain
        chroma += target
        return chroma


def _to_exposure(levels: Floats) -> Floats:
    return np.log((levels - _TOE) / (_TOP - levels))


def _from_exposure(exposures: Floats) -> Floats:
    return _TOP - (_TOP - _TOE) / (1 + np.exp(exposures))
