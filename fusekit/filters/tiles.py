"""Run a local computation tile by tile: in the cache, on every core, and in bounded memory."""

from collections.abc import Callable, Iterable
from itertools import product
from math import ceil
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from fusekit.heap import keep_freed_memory
from fusekit.spans import spans
from fusekit.threads import thread_map

Region: TypeAlias = tuple[slice, slice]
Axis: TypeAlias = Iterable[tuple[slice, slice, slice]]
"""The core, the window and the inside of each tile, along one side of an image."""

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
    return grid(_axis(shape[0], halo), _axis(shape[1], halo))


def grid(rows: Axis, columns: Axis) -> list[Tile]:
    """Cross two axes into tiles, row by row."""
    keep_freed_memory()
    return [Tile(*zip(row, column, strict=True)) for row, column in product(rows, columns)]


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


def with_halo(core: slice, length: int, halo: int) -> tuple[slice, slice, slice]:
    """Return a core, its window and its place inside that, along a side of this length."""
    first = max(core.start - halo, 0)
    window = slice(first, min(core.stop + halo, length))
    return core, window, slice(core.start - first, core.stop - first)


def _axis(length: int, halo: int) -> Axis:
    count, unit = ceil(length / max(_SIDE, _HALOS_PER_SIDE * halo)), max(halo, 1)
    cores = spans(length, ceil(length / count / unit) * unit)
    return [with_halo(core, length, halo) for core in cores]
