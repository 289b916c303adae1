"""Compiled joint distributions of 3×3 windows. The last axis of each array runs over windows."""

import numpy as np

from fusekit.jit import kernel
from fusekit.typing import Floats

_CELLS = 9
STEPS = 2 * _CELLS - 1
"""The most cells that a joint distribution of the greatest dependence occupies."""


@kernel
def describe(cells: Floats, p: Floats, cumulative: Floats, spreads: Floats) -> None:
    """Read windows as distributions `p`. Their `cumulative` has ten rows, of which the first is 0.

    `spreads` gets each window's span, the deviation of the cell's index, and the length of `p` less
    its mean.
    """
    for i in range(cells.shape[1]):
        low = high = cells[0, i]
        for cell in range(_CELLS):
            low, high = min(low, cells[cell, i]), max(high, cells[cell, i])
        total = 0.0
        for cell in range(_CELLS):
            total += cells[cell, i] - low
        spreads[0, i], spreads[1, i], spreads[2, i], cumulative[0, i] = high - low, low, total, 0
    for cell in range(_CELLS):
        for i in range(cells.shape[1]):
            p[cell, i] = (cells[cell, i] - spreads[1, i]) / spreads[2, i]
            cumulative[cell + 1, i] = cumulative[cell, i] + p[cell, i]
    for i in range(cells.shape[1]):
        mean = variance = square = 0.0
        for cell in range(_CELLS):
            mean += cell * p[cell, i]
        for cell in range(_CELLS):
            variance += p[cell, i] * (cell - mean) ** 2
            square += (p[cell, i] - 1 / _CELLS) ** 2
        spreads[1, i], spreads[2, i] = np.sqrt(variance), np.sqrt(square)


@kernel
def add_extreme_covariance(p: Floats, q: Floats, correlation: Floats, total: Floats) -> None:
    """Add the covariance of cumulative distributions at their greatest dependence of that sign."""
    for u in range(1, p.shape[0]):
        for i in range(total.size):
            x, covariance = p[u, i], total[i]
            for v in range(1, _CELLS + 1):
                y = q[v, i]
                covariance += (min(x, y) if correlation[i] >= 0 else max(x + y - 1, 0.0)) - x * y
            total[i] = covariance


@kernel
def mix_staircase(
    p: Floats, q: Floats, correlation: Floats, dependence: Floats, cells: Floats
) -> None:
    """Walk the cells that the greatest dependence of two cumulative distributions occupies.

    `cells` gets `STEPS` rows of the mixture there, then as many of its independent part alone.
    """
    count = len(correlation)
    rows, reached = np.zeros(count, np.uintp), np.zeros(count)
    last, one = np.uintp(_CELLS - 1), np.uintp(1)
    for step in range(STEPS):  # Windows are the inner loop, since each step waits for the last.
        mixed, independent = cells[step], cells[STEPS + step]
        for i in range(count):
            u, is_rising = rows[i], correlation[i] >= 0
            taken = np.uintp(step) - u
            v = taken if is_rising else last - taken
            row_end, column_end = p[u + one, i], q[v + one, i] if is_rising else 1 - q[v, i]
            end = min(row_end, column_end)
            product = (p[u + one, i] - p[u, i]) * (q[v + one, i] - q[v, i])
            independent[i] = (1 - dependence[i]) * product
            mixed[i] = dependence[i] * (end - reached[i]) + independent[i]
            reached[i] = end
            rows[i] = u + np.uintp((u < last) & ((row_end <= column_end) | (taken == last)))
