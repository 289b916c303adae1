"""Pieces of work for threads. They are large, or the threads would mostly wait for the GIL."""

from math import ceil

from fusekit.filters import Tile
from fusekit.filters.tiles import Axis, grid, with_halo
from fusekit.spans import spans

_SIDE = 768
_STRIP_PIXELS = 200_000
_UNIT = 4  # Cores start at multiples of this, so that they can be halved twice.


def squares(shape: tuple[int, ...], halo: int) -> list[Tile]:
    """Cover an image column by column, so that two threads do not wait for one fresh page."""
    tiles = grid(_axis(shape[0], _SIDE, halo), _axis(shape[1], _SIDE, halo))
    return sorted(tiles, key=lambda tile: tile.core[1].start)


def strips(shape: tuple[int, ...], halo: int = 0) -> list[Tile]:
    """Cover a plane with tiles of whole rows, which are contiguous."""
    height, width = shape
    return grid(_axis(height, _STRIP_PIXELS / width, halo), _axis(width, width, 0))


def _axis(length: int, longest: float, halo: int) -> Axis:
    size = length / ceil(length / longest)
    return [with_halo(core, length, halo) for core in spans(length, ceil(size / _UNIT) * _UNIT)]
