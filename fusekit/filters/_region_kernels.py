"""Union-find over the horizontal runs of a binary map."""

import numpy as np
from numpy.typing import NDArray

from fusekit.jit import kernel


@kernel
def count_runs(pixels: NDArray[np.uint8], value: int) -> int:
    count = 0
    for y in range(pixels.shape[0]):
        row = pixels[y]
        count += row[0] == value
        for x in range(len(row) - 1):
            count += (row[x] != value) & (row[x + 1] == value)
    return count


@kernel
def _root(parents: NDArray[np.int32], run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@kernel
def flip_small_runs(
    pixels: NDArray[np.uint8],
    value: int,
    min_size: float,
    slack: int,
    starts: NDArray[np.int32],
    stops: NDArray[np.int32],
    parents: NDArray[np.int32],
    sizes: NDArray[np.int64],
    row_ends: NDArray[np.int64],
) -> None:
    """Flip the small regions of `value`. With a `slack` of 1, runs also touch at their corners."""
    height, width = pixels.shape
    run = 0
    for y in range(height):
        row, x, above = pixels[y], 0, row_ends[max(y - 1, 0)]
        while x < width:
            while x < width and row[np.uintp(x)] != value:
                x += 1
            start = x
            while x < width and row[np.uintp(x)] == value:
                x += 1
            if x == start:
                break
            starts[run], stops[run], parents[run], sizes[run] = start, x, run, x - start
            while above < row_ends[y] and stops[above] + slack <= start:
                above += 1
            for neighbour in range(above, row_ends[y]):
                if starts[neighbour] >= x + slack:
                    break
                mine, theirs = _root(parents, run), _root(parents, neighbour)
                if mine != theirs:
                    parents[max(mine, theirs)] = min(mine, theirs)
                    sizes[min(mine, theirs)] += sizes[max(mine, theirs)]
            run += 1
        row_ends[y + 1] = run
    for y in range(height):
        for run in range(row_ends[y], row_ends[y + 1]):
            if sizes[_root(parents, run)] < min_size:
                for x in range(starts[run], stops[run]):
                    pixels[y, x] = 1 - value
