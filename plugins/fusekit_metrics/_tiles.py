"""Work through a plane in tiles, so that temporaries stay in the cache at any image size."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fusekit.filters import Tile, valid_tiles
from fusekit.typing import Floats, Plane

_TILE_SHAPE = 96, 256  # Multiples of 16, the largest step that `window_map` is given.
# Threads that score a large image would spend a fifth of their time handing over the GIL.
_LARGE_TILE_SHAPE, _LARGE_PIXELS = (288, 256), 1 << 20


def tiles(plane: Plane, side: int) -> list[Tile]:
    rows, columns = plane.shape[-2:]
    shape = _LARGE_TILE_SHAPE if rows * columns > _LARGE_PIXELS else _TILE_SHAPE
    return valid_tiles((rows, columns), side, shape)


def cut(plane: Plane, tile: Tile) -> Floats:
    """Copy the pixels that a tile's windows cover, from a plane or a stack of planes."""
    return plane[..., *tile.window].astype(np.float64, order="C")


def window_counts(plane: Plane, side: int) -> tuple[int, int]:
    return plane.shape[-2] - side + 1, plane.shape[-1] - side + 1


def window_mean(totals: Callable[..., ArrayLike], planes: Sequence[Plane], side: int) -> Any:
    """Add up ``totals(*cuts)`` over the planes' tiles, and divide by the number of windows."""
    parts = [totals(*(cut(plane, tile) for plane in planes)) for tile in tiles(planes[0], side)]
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
        part = values(*(cut(plane, tile) for plane in planes))
        top, left = (span.start // step for span in tile.core)
        result[top : top + part.shape[0], left : left + part.shape[1]] = part
    return result
