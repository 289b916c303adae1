"""Hue and saturation from the frames that have them right."""

import numpy as np

from fusekit.filters.borders import Floats
from fusekit.filters.gaussian import gaussian
from fusekit.filters.gray import GRAY_WEIGHTS

_SHOULDER = 0.2  # A channel this close to white begins to shift the hue.
_WELL_LIT = 0.3  # Below this, the toe of a camera's curve does the same, and so does noise.
_CLIPPED_TRUST = 0.08  # So a partly clipped frame is still better than a nearly black one.
_SIGMA = 3
# A change of exposure would scale chroma in proportion to luma. But cameras saturate their
# shadows and bleach their highlights, so less than that is called for.
_CHROMA_EXPONENT = 0.6
_NEARLY_BLACK = 0.02
_TINY = 1e-6


def luma(planes: Floats) -> Floats:
    """Return the gray that the metrics see in C×H×W float32 planes."""
    import cv2

    if len(planes) == 1:
        return planes[0]
    red, green, blue = GRAY_WEIGHTS
    return cv2.scaleAdd(planes[2], blue, cv2.addWeighted(planes[0], red, planes[1], green, 0))


class Color:
    """The mean tint of frames that come as C×H×W planes in 0..1."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._tints, self._total = np.zeros(shape, np.float32), np.zeros(shape[1:], np.float32)

    def add(self, planes: Floats) -> None:
        gray = luma(planes)
        unclipped = ((1 - planes.max(axis=0)) / _SHOULDER).clip(0, 1) ** 2
        lit = np.minimum((gray + _NEARLY_BLACK) / _WELL_LIT, 1) ** 2
        weight = gaussian((unclipped + _CLIPPED_TRUST) * lit**2, _SIGMA, 3 * _SIGMA)
        # Outside the blur, or a white area would borrow the trust of its rim and turn gray.
        weight *= np.sqrt(np.maximum(1 - planes.min(axis=0), _TINY))
        self._total += weight
        weight /= _chroma_scale(gray)
        for tint, plane in zip(self._tints, planes, strict=True):
            tint += weight * (plane - gray)

    def paint(self, target: Floats) -> Floats:
        """Return planes whose luma is `target`.

        A colour that cannot be so bright or so dark loses saturation, and keeps its hue.
        """
        level, tints = target.clip(0, 1), self._tints / self._total
        gain = _chroma_scale(level)
        for room, need in ((1 - level, tints.max(axis=0)), (level, -tints.min(axis=0))):
            np.minimum(gain, room / np.maximum(need, _TINY), out=gain)
        tints *= gain
        tints += target
        return tints


def _chroma_scale(gray: Floats) -> Floats:
    return (gray + _NEARLY_BLACK) ** _CHROMA_EXPONENT
