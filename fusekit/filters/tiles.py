"""Run a local computation tile by tile: in the cache, on every core, and in bounded memory."""

from collections.abc import Callable
from itertools import product
from math import ceil
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from fusekit.heap import keep_freed_memory
from fusekit.threads import thread_map

Region: TypeAlias = tuple[slice, slice]

_SIDE = 256
_HALOS_PER_SIDE = 12  # Wide halos get larger tiles, or most of the work would be done twice.


class Tile(NamedTuple):
    """The `core` that a tile is to fill, the `window` that it reads, and the core `inside` that."""

    core: Region
    window: Region
    inside: Region


def tiles(shape: tuple[int, ...], halo: int) -> list[Tile]:
    """Cover an H×W image with tiles whose windows reach `halo` pixels beyond their cores.

    Windows end at the image's edge and start at multiples of `halo`, so an even halo keeps the
    phase of a stride of two. Tiles do not depend on the number of threads, so results do not.
    """
    keep_freed_memory()
    spans = product(_spans(shape[0], halo), _spans(shape[1], halo))
    return [Tile(*zip(rows, columns, strict=True)) for rows, columns in spans]


def fill_by_tiles(
    out: NDArray[Any], compute: Callable[[Region], NDArray[Any]], halo: int
) -> NDArray[Any]:
    """Fill and return `out`, as ``compute(window)`` would for a window over the whole image.

    No pixel of the result may depend on one that is further away than `halo`.
    """

    def fill(tile: Tile) -> None:
        out[tile.core] = compute(tile.window)[tile.inside]

    thread_map(fill, tiles(out.shape, halo))
    return out


def _spans(length: int, halo: int) -> list[tuple[slice, slice, slice]]:
    count, unit = ceil(length / max(_SIDE, _HALOS_PER_SIDE * halo)), max(halo, 1)
    side = ceil(length / count / unit) * unit
    spans = []
    for start in range(0, length, side):
        stop, first = min(start + side, length), max(start - halo, 0)
        window = slice(first, min(stop + halo, length))
        spans.append((slice(start, stop), window, slice(start - first, stop - first)))
    return spans
