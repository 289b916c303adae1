"""Fusion in a Laplacian pyramid."""

from dataclasses import dataclass
from itertools import product
from typing import ClassVar, Literal

import numpy as np

from fusekit.filters import add_expanded, from_planes, reduce
from fusekit.fuser import Stack
from fusekit.image.arrays import Image, white_level
from fusekit.options import PositiveInt
from fusekit.threads import thread_map
from fusekit.typing import Floats
from fusekit_classic.general.channelwise import ChannelwiseFuser
from fusekit_classic.general.selection import select_consistently

# The taps that reach beyond an axis of even length: (output, mirrored input, weight).
_Overhang = tuple[tuple[int, int, float], ...]
_REDUCE_OVERHANG = ((0, 1, 4 / 16), (0, 2, 1 / 16), (-1, -2, 1 / 16))
_EXPAND_OVERHANG = ((0, 1, 2 / 16), (-2, -1, 2 / 16), (-1, -1, 8 / 16))


@dataclass(frozen=True, kw_only=True)
class Laplacian(ChannelwiseFuser):
    """Average the tops of two Laplacian pyramids and keep the strongest details.

    Each channel is fused on its own, and ties go to the second source. The pyramid is that of
    Rockinger's toolbox, whose mirrored border has zeros in its corners. Subclasses change the rule
    for the tops by overriding `fuse_coarsest`.

    Parameters
    ----------
    levels
        Number of detail levels. Small images get fewer, so that levels keep three pixels a side.
    task
        For ``infrared``, only the luma is fused, and the colour is the visible image's.

    References
    ----------
    P. J. Burt, E. H. Adelson, "The Laplacian pyramid as a compact image code", IEEE Transactions
    on Communications 31(4), 1983.

    Y. Liu, S. Liu, Z. Wang, "A general framework for image fusion based on multi-scale transform
    and sparse representation", Information Fusion 24, 2015.
    """

    name: ClassVar[str] = "laplacian"
    title: ClassVar[str] = "LP"
    sources: ClassVar[Literal["any", "pair"]] = "pair"
    samples: ClassVar[None] = None
    levels: PositiveInt = 4

    def fuse(self, stack: Stack) -> Image:
        def fuse_channel(channel: int) -> Image:
            fused = self._fuse_pair(stack[..., channel], self.levels, white_level(stack.dtype))
            return from_planes(fused, stack.dtype)

        return np.dstack(thread_map(fuse_channel, range(stack.shape[3])))

    def fuse_coarsest(self, first: Floats, second: Floats) -> Floats:
        """Fuse the tops of one channel's pyramids: float64 planes on the 0..255 scale."""
        return (first + second) / 2

    def _fuse_pair(self, pair: Image, levels: int, white: int) -> Floats:
        """Fuse 2×H×W samples into 1×H×W. In float64, ties between integer sources are exact."""
        height, width = pair.shape[1:]
        if levels == 0 or min(height, width) <= 2:
            first, second = np.multiply(pair, 255 / white, dtype=np.float64)
            return self.fuse_coarsest(first, second)[None] * (white / 255)
        details = _of_even_size(pair)
        coarse = _reduce(details)
        _add_expanded(details, coarse, -1)
        fused = select_consistently(details)[None]
        del details
        _add_expanded(fused, self._fuse_pair(coarse, levels - 1, white), 1)
        return fused[:, :height, :width]


def _of_even_size(planes: Image) -> Floats:
    count, height, width = planes.shape
    even = np.empty((count, height + height % 2, width + width % 2))
    even[:, :height, :width] = planes
    even[:, height:, :width] = planes[:, -2, None]
    even[:, :, width:] = even[:, :, width - 2, None]
    return even


def _reduce(fine: Floats) -> Floats:
    coarse = reduce(fine, mirror=True)
    _add_corners(coarse, fine, _REDUCE_OVERHANG, -1)
    return coarse


def _add_expanded(fine: Floats, coarse: Floats, sign: int) -> None:
    add_expanded(fine, np.ascontiguousarray(coarse), sign, mirror=True)
    _add_corners(fine, coarse, _EXPAND_OVERHANG, -sign)


def _add_corners(out: Floats, planes: Floats, overhang: _Overhang, sign: int) -> None:
    """Add what the corners of a mirrored border gave to `out`: a sign of -1 makes them zeros."""
    for (y, from_y, down), (x, from_x, across) in product(overhang, repeat=2):
        out[:, y, x] += sign * down * across * planes[:, from_y, from_x]
