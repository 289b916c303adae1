"""Run a local computation tile by tile: in the cache, on every core, and in bounded memory."""

from collections.abc import Callable, Iterable
from itertools import pairwise, product
from math import ceil
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from fusekit.spans import keep_freed_memory, spans
from fusekit.threads import thread_map

Region: TypeAlias = tuple[slice, slice]
Axis: TypeAlias = Iterable[tuple[slice, slice, slice]]
"""The core, the window and the inside of each tile, along one side of an image."""

_SIDE = 256
_HALOS_PER_SIDE = 12  # Wide halos get larger tiles, or most of the work would be done twice.


class Tile(NamedTuple):
    """The `core` that a tile is to fill, the `window` that it reads, and the core `inside` that.

    >>> tiles((500, 9), halo=10)[1].window[0]
    slice(240, 500, None)
    """

    core: Region
    window: Region
    inside: Region

    def __hash__(self) -> int:  # For memos. A slice has no hash before Python 3.12.
        return hash(tuple((span.start, span.stop) for span in self.window))


def tiles(shape: tuple[int, ...], halo: int) -> list[Tile]:
    """Cover an H×W image with tiles whose windows reach `halo` pixels beyond their cores.

    Windows end at the image's edge and start at multiples of `halo`, so an even halo keeps the
    phase of a stride of two. Tiles do not depend on the number of threads, so results do not.

    >>> len(tiles((500, 700), halo=2))
    6
    """
    return grid(_axis(shape[0], halo), _axis(shape[1], halo))


def valid_tiles(shape: tuple[int, ...], side: int, most: tuple[int, int]) -> list[Tile]:
    """Share out the side×side patches that lie wholly inside an image, `most` each way to a tile.

    A core counts patches by their top left corners, and its window holds all of their pixels.

    >>> valid_tiles((8, 8), side=3, most=(4, 4))[0].window[0]
    slice(0, 6, None)
    """

    def axis(length: int, longest: int) -> Axis:
        for core in spans(length - side + 1, longest):
            yield core, slice(core.start, core.stop + side - 1), slice(core.stop - core.start)

    return grid(*map(axis, shape, most))


def equal_tiles(shape: tuple[int, ...], side: int, halo: int, stride: int = 1) -> list[Tile]:
    """Cover an image with windows of one size, near `side`, so that they can share a batch.

    Windows count input pixels, and cores count output pixels, of which there is one in `stride`.

    >>> [tile.window[0] for tile in equal_tiles((100, 9), side=50, halo=5)]
    [slice(0, 55, None), slice(45, 100, None)]
    """

    def axis(length: int) -> Axis:
        count = max(round(length / side), 1)
        length, radius = ceil(length / stride), ceil(halo / stride)
        size = ceil((length + 2 * radius * (count - 1)) / count)
        starts = [min(index * (size - 2 * radius), length - size) for index in range(count)]
        edges = [0, *(start + radius for start in starts[1:]), length]
        for start, (low, high) in zip(starts, pairwise(edges), strict=True):
            window = slice(start * stride, (start + size) * stride)
            yield slice(low, high), window, slice(low - start, high - start)

    return grid(*map(axis, shape))


def grid(rows: Axis, columns: Axis) -> list[Tile]:
    """Cross two axes into tiles, row by row."""
    keep_freed_memory()
    return [Tile(*zip(row, column, strict=True)) for row, column in product(rows, columns)]


def fill_by_tiles(
    out: NDArray[Any], compute: Callable[[Region], NDArray[Any]], halo: int
) -> NDArray[Any]:
    """Fill and return `out`, as ``compute(window)`` would for a window over the whole image.

    No pixel of the result may depend on one that is further away than `halo`.

    >>> image = np.ones((300, 300))
    >>> fill_by_tiles(np.empty_like(image), lambda window: 2 * image[window], 0).item(-1)
    2.0
    """

    def fill(tile: Tile) -> None:
        out[tile.core] = compute(tile.window)[tile.inside]

    thread_map(fill, tiles(out.shape, halo))
    return out


def with_halo(core: slice, length: int, halo: int) -> tuple[slice, slice, slice]:
    """Return a core, its window and its place inside that, along a side of this length.

    >>> with_halo(slice(4, 8), length=9, halo=2)[1]
    slice(2, 9, None)
    """
    first = max(core.start - halo, 0)
    window = slice(first, min(core.stop + halo, length))
    return core, window, slice(core.start - first, core.stop - first)


def _axis(length: int, halo: int) -> Axis:
    count, unit = ceil(length / max(_SIDE, _HALOS_PER_SIDE * halo)), max(halo, 1)
    cores = spans(length, ceil(length / count / unit) * unit)
    return [with_halo(core, length, halo) for core in cores]
