"""Blur by discs in a time that grows with the radius, and not with the area.

A disc is a pile of chords, and the sum along a chord is a difference of two running sums.
"""

import numpy as np
from numpy.typing import NDArray

from fusekit.jit import kernel

Floats = NDArray[np.float32]


@kernel
def running_sums(planes: Floats, reach: int, sums: Floats) -> None:
    """Sum H×W×C planes along their rows, mirrored `reach` pixels beyond each end."""
    height, width, channels = planes.shape
    for row in range(height):
        line = sums[row]
        for channel in range(channels):
            total = np.float32(0)
            for column in range(-reach, width + reach):
                line[(column + reach) * channels + channel] = total
                total += planes[row, _mirrored(column, width), channel]


@kernel(inline="always")
def _mirrored(index: int, length: int) -> int:
    return min(abs(index), 2 * length - 2 - index)


@kernel(fastmath=True)
def _blur_run(sums: Floats, row: int, start: int, step: int, chords: Floats, out: Floats) -> None:
    """Blur ``len(out)`` samples from `start`. `chords` are half-widths, from the middle row out."""
    area = 4 * chords.sum() - 2 * chords[0]
    out[:] = 0
    for rise, chord in enumerate(chords):
        if chord == 0:
            break
        whole = int(chord + 0.5)
        scale = (1 if rise else 0.5) / area
        far, near = np.float32((chord + 0.5 - whole) * scale), np.float32(scale)
        near -= far
        above, below = (
            sums[_mirrored(row - rise, len(sums))],
            sums[_mirrored(row + rise, len(sums))],
        )
        # Unsigned indices spare the check for negative ones, which would stop vectorisation.
        left, right = np.uint64(start - whole * step), np.uint64(start + whole * step)
        next_ = np.uint64(step)
        for i in range(np.uint64(len(out))):
            a, b, c, d = left + i, left + next_ + i, right + i, right + next_ + i
            outer = (above[d] - above[a]) + (below[d] - below[a])
            inner = (above[c] - above[b]) + (below[c] - below[b])
            out[i] += far * outer + near * inner


@kernel(fastmath=True)
def misfits(
    sums: Floats, reach: int, target: Floats, discs: Floats, cell: int, out: Floats
) -> None:
    """Add up, for each whole cell and disc, the squared error of every fourth blurred row."""
    line = np.empty(target.shape[1], np.float32)
    for row in range(2, len(out) * cell, 4):
        wanted = target[row]
        for disc in range(len(discs)):
            _blur_run(sums, row, reach, 1, discs[disc], line)
            for column in range(out.shape[1]):
                total, first = np.float32(0), np.uint64(column * cell)
                for i in range(first, first + np.uint64(cell)):
                    total += (line[i] - wanted[i]) ** 2
                out[row // cell, column, disc] += total


@kernel
def blur_cells(sums: Floats, reach: int, discs: Floats, cell: int, out: Floats) -> None:
    """Blur each cell of H×W×C planes by a disc of its own."""
    height, width, channels = out.shape
    lines = out.reshape(height, width * channels)
    for row in range(height):
        for column in range(discs.shape[1]):
            first = column * cell * channels
            run = lines[row, first : first + cell * channels]
            _blur_run(
                sums, row, first + reach * channels, channels, discs[row // cell, column], run
            )
