"""The coarse grid on which smooth quantities are kept."""

import cv2
import numpy as np

from fusekit.filters import Region, Tile, halo_tiles, with_halo
from fusekit.filters.tiles import grid
from fusekit.image.arrays import Image
from fusekit.jit import kernel
from fusekit.typing import Plane

CELL = 4

_RIM = 2  # In cells.


def cell_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    return -(-shape[0] // CELL), -(-shape[1] // CELL)


def in_cells(region: Region) -> Region:
    rows, columns = (slice(span.start // CELL, -(-span.stop // CELL)) for span in region)
    return rows, columns


def pooled(image: Plane, *, squared: bool = False) -> Plane:
    """Return each cell's mean, or mean square. Cells at the edge repeat its last pixels."""
    out = np.empty((*cell_shape(image.shape), *image.shape[2:]), np.float32)
    rows = np.ascontiguousarray(image).reshape(len(image), -1)
    _pool(rows, squared, out.reshape(*out.shape[:2], -1))
    return out


@kernel(fastmath=True)
def _pool(rows: Plane, squared: bool, out: Plane) -> None:
    sums, channels = np.empty(rows.shape[1], np.float32), out.shape[2]
    last = len(sums) // channels - 1
    for down in range(len(out)):
        sums[:] = 0
        for row in range(down * CELL, (down + 1) * CELL):
            line = rows[min(row, len(rows) - 1)]
            for i in range(len(sums)):
                sums[i] += line[i] * line[i] if squared else line[i]
        for across in range(out.shape[1]):
            for channel in range(channels):
                total = np.float32(0)
                for step in range(CELL):
                    total += sums[np.uint64(min(across * CELL + step, last) * channels + channel)]
                out[down, across, channel] = total / CELL**2


def resized(image: Image, shape: tuple[int, ...]) -> Image:
    """Average to a smaller height and width, or interpolate to larger ones."""
    if shape[:2] == image.shape[:2]:
        return image
    method = cv2.INTER_AREA if shape[0] < len(image) else cv2.INTER_LINEAR
    return cv2.resize(image, shape[1::-1], interpolation=method)


def enlarged(cells: Plane, window: Region) -> Plane:
    """Interpolate the pixels of a window, which starts on a cell, from all the cells."""
    height, width = (span.stop - span.start for span in window)
    return cv2.resize(cells[in_cells(window)], None, fx=CELL, fy=CELL)[:height, :width]


def without_rim(cells: Image) -> Image:
    """Extend the inner cells over the outermost, where a dark rim would pass for a sharp edge."""
    if min(cells.shape) <= 4 * _RIM:
        return cells
    return np.pad(cells[_RIM:-_RIM, _RIM:-_RIM], _RIM, "edge")


def tiles_over(cells: Plane, shape: tuple[int, ...], halo: int) -> list[Tile]:
    """Return an image's tiles, each trimmed to the cells in it that are not 0, if it has any."""
    found = []
    for tile in halo_tiles(shape, halo):
        left, top, width, height = cv2.boundingRect((cells[in_cells(tile.core)] > 0).view("u1"))
        if width:
            rows = _trimmed(tile.core[0], top, height, shape[0], halo)
            found += grid([rows], [_trimmed(tile.core[1], left, width, shape[1], halo)])
    return found


def _trimmed(
    core: slice, first: int, count: int, length: int, halo: int
) -> tuple[slice, slice, slice]:
    start = core.start + first * CELL // halo * halo
    stop = min(core.start + -(-(first + count) * CELL // halo) * halo, core.stop)
    return with_halo(slice(start, stop), length, halo)
