"""Hue and saturation from the frames that have them right."""

import numpy as np

from fusekit.filters import Region
from fusekit.typing import Floats
from fusekit_originals.refine.palette import Palette, gray_of, to_exposure

# A channel is trusted less and less within these distances of white and of black.
_SHOULDER, _WELL_LIT = 0.15, 0.25
_CLIPPED_TRUST, _NEARLY_BLACK = 0.12, 0.06  # They keep the trust at both ends above 0.
_NARROW_GAP = 0.2
_WHITE = 0.98  # Many cameras clip a few levels early.
_TINY = 1e-6
_RED_AND_BLUE = np.s_[::2]  # In a gray frame, these and green are all its one channel.


class Color:
    """Gathers how much more exposed red and blue are than green, in C×H×W frames in 0..1.

    Each of the two gaps is weighed by itself. Under warm light, a bright frame whose red is clipped
    still tells blue from green, where a dark frame has lost both in black.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        # Weighted sums of the gaps, and of green's and gray's exposures, which place them.
        self._gaps = np.zeros(shape, np.float32)
        self._totals, self._gray = np.zeros((2, *self._gaps[_RED_AND_BLUE].shape), np.float32)
        self._green, self._vividness = np.zeros((2, *shape[1:]), np.float32)

    def add(self, planes: Floats, region: Region) -> None:
        """Count a region of a frame, of which these are the planes."""
        green, vividness = len(planes) // 2, self._vividness[region]
        exposures, trust, lowest = to_exposure(planes), _trust(planes), planes.min(axis=0)
        gaps = exposures[_RED_AND_BLUE] - exposures[green]
        not_white = np.sqrt((_WHITE - lowest).clip(_TINY, 1))
        weights = trust[_RED_AND_BLUE] * (trust[green] * not_white)
        weights *= np.abs(gaps) + _NARROW_GAP  # Two channels that are both clipped show no gap.
        self._gaps[_RED_AND_BLUE, *region] += weights * gaps
        self._totals[:, *region] += weights
        self._green[region] += weights.sum(axis=0) * exposures[green]
        self._gray[:, *region] += weights * to_exposure(gray_of(planes))
        np.maximum(vividness, planes.max(axis=0) - lowest, out=vividness)

    def palette(self) -> Palette:
        """Return the mean colours. This uses the sums up."""
        tints, total = self._gaps, self._totals.sum(axis=0)
        tints[_RED_AND_BLUE] /= self._totals
        tints += (self._green - self._gray.sum(axis=0)) / total
        return Palette(tints, (self._gray / self._totals).min(axis=0), self._vividness)


def _trust(levels: Floats) -> Floats:
    unclipped = ((1 - levels) / _SHOULDER).clip(0, 1)
    lit = ((levels + _NEARLY_BLACK) / _WELL_LIT).clip(0, 1) ** 2
    return (unclipped + _CLIPPED_TRUST) * lit
