"""Fusion in a Laplacian pyramid."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from fusekit.filters.borders import Floats
from fusekit.filters.gaussian import separable_filter
from fusekit.fuser import Fuser, Stack
from fusekit.image.arrays import Image, convert, white_level
from fusekit.options import PositiveInt
from fusekit.threads import thread_map

_TAPS = np.array([1, 4, 6, 4, 1]) / 16


@dataclass(frozen=True, kw_only=True)
class Laplacian(Fuser):
    """Average the tops of two Laplacian pyramids and keep the strongest details.

    Subclasses change the rule for the tops by overriding `fuse_coarsest`.

    Parameters
    ----------
    levels
        Number of detail levels. Small images get fewer.
    """

    name: ClassVar[str] = "laplacian"
    sources: ClassVar[Literal["any", "pair"]] = "pair"
    samples: ClassVar[None] = None
    levels: PositiveInt = 4

    def fuse(self, stack: Stack) -> Image:
        def fuse_channel(channel: int) -> Image:
            planes = np.multiply(stack[..., channel], 255 / white_level(stack.dtype), dtype=float)
            return convert(self._fuse_planes(planes[0], planes[1], self.levels) / 255, stack.dtype)

        return np.dstack(thread_map(fuse_channel, range(stack.shape[3])))

    def fuse_coarsest(self, first: Floats, second: Floats) -> Floats:
        """Fuse the tops of one channel's pyramids: float64 planes on the 0..255 scale."""
        return (first + second) / 2

    def _fuse_planes(self, first: Floats, second: Floats, levels: int) -> Floats:
        height, width = first.shape
        if levels == 0 or min(height, width) <= 2:
            return self.fuse_coarsest(first, second)
        fine = [np.pad(p, ((0, height % 2), (0, width % 2)), "reflect") for p in (first, second)]
        coarse = [_blur(plane)[::2, ::2] for plane in fine]
        details = [plane - _up(top) for plane, top in zip(fine, coarse, strict=True)]
        base = _up(self._fuse_planes(coarse[0], coarse[1], levels - 1))
        return (base + _select(*details))[:height, :width]


def _extend(plane: Floats, by: int) -> Floats:
    extended = np.pad(plane, by, "reflect")
    extended[:by, :by] = extended[:by, -by:] = extended[-by:, :by] = extended[-by:, -by:] = 0
    return extended


def _blur(plane: Floats) -> Floats:
    return separable_filter(_extend(plane, 2), _TAPS, _TAPS, "zero")[2:-2, 2:-2]


def _up(plane: Floats) -> Floats:
    sparse = np.zeros((2 * plane.shape[0], 2 * plane.shape[1]))
    sparse[::2, ::2] = plane
    return 4 * _blur(sparse)


def _select(first: Floats, second: Floats) -> Floats:
    import cv2

    activity = [cv2.dilate(np.abs(_extend(band, 1)), None) for band in (first, second)]
    votes = cv2.boxFilter((activity[0] > activity[1]).view(np.uint8), -1, (3, 3), normalize=False)
    return np.where(votes[1:-1, 1:-1] >= 5, first, second)
