"""The blend of `fusekit.filters.blend` in half its memory, for frames that come from files.

The finest levels of a pyramid depend on nearby pixels only, and collapsing is linear. So each
source's fine levels are built, weighted and collapsed within a tile, and only their sum is kept.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np

from fusekit.filters import (
    Region,
    Tile,
    add_expanded,
    from_planes,
    halo_tiles,
    pyramid_blend,
    reduce,
    to_planes,
)
from fusekit.filters.blend import Weight, as_rows
from fusekit.image.arrays import Image
from fusekit.spans import spans
from fusekit.threads import thread_map
from fusekit.typing import Floats

Weigh = Callable[[Image, Weight], object]

_FINE_LEVELS = 3
_STEP = 2**_FINE_LEVELS
_WEIGHT_REACH = 1
_HALO = 4 * _STEP  # Going down the fine levels and up again reaches 28 pixels.
_BAND_ROWS = 32


def tiled_blend(sources: Sequence[Image] | Image, weigh: Weigh, levels: int) -> Image:
    """Blend as `blend` does.

    ``weigh(image, out)`` gets a contiguous part of a source, and may look one pixel to each side.
    """
    if levels <= _FINE_LEVELS:
        return pyramid_blend(sources, lambda index, out: weigh(sources[index], out), levels)
    sums = _Sums(sources[0], weigh, levels)
    for index, source in enumerate(sources):
        sums.count_weights(source, is_first=index == 0)
    for index in range(len(sources) - 1, 0, -1):
        sums.add(sources[index])
    return sums.collapse()


class _Part(NamedTuple):
    """A tile, and the anchor plus the fine levels so far in its core."""

    tile: Tile
    fine: Floats


class _Sums:
    """The sources' weighted differences from an anchor: fine levels by tile, coarse ones whole."""

    def __init__(self, anchor: Image, weigh: Weigh, levels: int) -> None:
        height, width, channels = anchor.shape
        self._anchor, self._weigh, self._levels = anchor, weigh, levels
        self._parts = thread_map(
            lambda tile: _Part(tile, to_planes(anchor[tile.core], np.float32)),
            halo_tiles(anchor.shape, _HALO),
        )
        self._total = np.empty((height, width), np.float32)
        self._top = np.empty((channels + 1, ceil(height / _STEP), ceil(width / _STEP)), np.float32)
        self._coarse = np.zeros_like(self._top[:-1])

    def count_weights(self, source: Image, is_first: bool) -> None:
        def count(rows: slice) -> None:
            above, total = min(rows.start, _WEIGHT_REACH), self._total[rows]
            band = slice(rows.start - above, rows.stop + _WEIGHT_REACH), slice(None)
            weight = self._weighed(source, band)[1][above:][: len(total)]
            np.add(weight, 0 if is_first else total, out=total)  # Zeroed pages would fault twice.

        thread_map(count, spans(len(source), _BAND_ROWS))

    def add(self, source: Image) -> None:
        thread_map(partial(self._add_tile, source), self._parts)
        gaussians = _pyramid(self._top, self._levels - _FINE_LEVELS)
        gaussians[-1].fill(0)  # Which makes the level below it the top.
        self._coarse += _weighted_detail(gaussians)

    def collapse(self) -> Image:
        del self._total  # Makes room for the result.
        out = np.empty_like(self._anchor)

        def finish(part: _Part) -> None:
            tile, fine = part
            planes = np.ascontiguousarray(self._coarse[:, *_reduced(tile.window, _STEP)])
            for level in reversed(range(_FINE_LEVELS)):
                sides = (span.stop - span.start for span in _reduced(tile.window, 2**level))
                planes, coarser = np.zeros((len(planes), *sides), np.float32), planes
                add_expanded(planes, coarser)
            fine += planes[:, *tile.inside]
            out[tile.core] = from_planes(fine, out.dtype)

        thread_map(finish, self._parts)
        return out

    def _weighed(self, source: Image, window: Region) -> tuple[Image, Weight]:
        pixels = np.ascontiguousarray(source[window])
        weight = np.empty(pixels.shape[:2], np.float32)
        self._weigh(pixels, weight)
        return pixels, weight

    def _add_tile(self, source: Image, part: _Part) -> None:
        from fusekit.filters._pyramid_kernels import (
            WeightedSource,
            add_source_rows,
            reduce_source_rows,
        )

        tile, fine = part
        pixels, weight = self._weighed(source, tile.window)
        height, width, channels = pixels.shape
        anchor, total = as_rows(self._anchor[tile.window]), self._total[tile.window].copy()
        weighted = WeightedSource(as_rows(pixels), anchor, weight, total)
        half = np.empty((channels + 1, ceil(height / 2), ceil(width / 2)), np.float32)
        reduce_source_rows(weighted, half, 0, half.shape[1])
        gaussians = _pyramid(half, _FINE_LEVELS - 1)
        detail = np.zeros((channels, height, width), np.float32)
        add_source_rows(weighted, half, detail, 0, height)
        add_expanded(detail, _weighted_detail(gaussians))
        fine += detail[:, *tile.inside]
        self._top[:, *_reduced(tile.core, _STEP)] = gaussians[-1][:, *_reduced(tile.inside, _STEP)]


def _pyramid(planes: Floats, steps: int) -> list[Floats]:
    levels = [planes]
    for _ in range(steps):
        levels.append(reduce(levels[-1]))
    return levels


def _weighted_detail(gaussians: Sequence[Floats]) -> Floats:
    """Collapse the Laplacian levels between Gaussian ones, each times its last plane: the share."""
    from fusekit.filters._pyramid_kernels import add_detail_rows

    detail = np.zeros_like(gaussians[-1][:-1])
    for coarse, fine in pairwise(reversed(gaussians)):
        detail, coarser = np.zeros_like(fine[:-1]), detail
        add_detail_rows(fine, coarse, detail, 0, fine.shape[1])
        add_expanded(detail, coarser)
    return detail


def _reduced(region: Region, step: int) -> tuple[slice, ...]:
    return tuple(slice(span.start // step, ceil(span.stop / step)) for span in region)
