"""Work through a plane in tiles, so that temporaries stay in the cache at any image size."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fusekit.heap import keep_freed_memory
from fusekit.spans import spans

Plane: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]

# Multiples of 16, the largest step that `window_map` is given.
_TILE_ROWS, _TILE_COLUMNS = 96, 256


class Tile(NamedTuple):
    """A rectangle of window positions, for square windows of `side` pixels.

    Unlike the tiles of `fusekit.filters.tiles`, it has no halo to discard, and can key a memo.
    """

    top: int
    bottom: int
    left: int
    right: int
    side: int

    def cut(self, plane: Plane) -> Floats:
        """Copy the pixels that this tile's windows cover, from a plane or a stack of planes."""
        reach = self.side - 1
        covered = plane[..., self.top : self.bottom + reach, self.left : self.right + reach]
        return covered.astype(np.float64, order="C")


def tiles(plane: Plane, side: int) -> list[Tile]:
    """Share out the windows that lie wholly inside a plane."""
    keep_freed_memory()
    rows, columns = window_counts(plane, side)
    parts = product(spans(rows, _TILE_ROWS), spans(columns, _TILE_COLUMNS))
    return [Tile(y.start, y.stop, x.start, x.stop, side) for y, x in parts]


def window_counts(plane: Plane, side: int) -> tuple[int, int]:
    return plane.shape[-2] - side + 1, plane.shape[-1] - side + 1


def window_mean(totals: Callable[..., ArrayLike], planes: Sequence[Plane], side: int) -> Any:
    """Add up ``totals(*cuts)`` over the planes' tiles, and divide by the number of windows."""
    parts = [totals(*map(tile.cut, planes)) for tile in tiles(planes[0], side)]
    return np.array(parts).sum(axis=0) / np.prod(window_counts(planes[0], side))


def window_map(
    values: Callable[..., Plane],
    planes: Sequence[Plane],
    side: int,
    *,
    step: int = 1,
    dtype: type = np.float64,
) -> Plane:
    """Put together ``values(*cuts)``, which has a value for every `step`-th window each way."""
    shape = [-(-count // step) for count in window_counts(planes[0], side)]
    result: Plane = np.empty(shape, dtype)
    for tile in tiles(planes[0], side):
        part = values(*map(tile.cut, planes))
        result[tile.top // step :, tile.left // step :][: part.shape[0], : part.shape[1]] = part
    return result
