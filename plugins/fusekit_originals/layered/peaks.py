"""The two frames at which each cell's detail peaks, found without holding the stack."""

import numpy as np
from numpy.typing import NDArray

from fusekit.filters import Mask

Indices = NDArray[np.int32]
Power = NDArray[np.float64]

_PROMINENCE = 6  # A peak has this many times the detail of the valley on either side.


class Peaks:
    """Takes each frame's detail in the order of focus, from either end.

    A cell has a second peak where one thing is seen through the blur of another, as a busy
    background is through a twig. The weaker of the two may well be the nearer.

    Attributes
    ----------
    heights, frames
        2×H×W, after `finish`: the highest peak, then the next. A peak that is absent has height 0.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.heights, self.frames = np.zeros((2, *shape)), np.zeros((2, *shape), np.int32)
        self._top, self._valley = np.zeros((2, *shape))
        self._top_frame = np.zeros(shape, np.int32)

    def add(self, index: int, detail: Power) -> None:
        has_fallen = self._top > _PROMINENCE * detail
        self._keep(has_fallen)
        np.copyto(self._valley, detail, where=has_fallen | (detail < self._valley))
        is_rising = (detail > self._top) & (detail > _PROMINENCE * self._valley)
        np.copyto(self._top, detail, where=is_rising)
        np.copyto(self._top_frame, index, where=is_rising)

    def finish(self) -> None:
        self._keep(self._top > 0)

    def _keep(self, is_peak: Mask) -> None:
        is_first, is_placed = is_peak & (self._top > self.heights)
        for kept, peak in ((self.heights, self._top), (self.frames, self._top_frame)):
            np.copyto(kept[1], peak, where=is_placed)
            np.copyto(kept[1], kept[0], where=is_first)
            np.copyto(kept[0], peak, where=is_first)
        np.copyto(self._top, 0, where=is_peak)
