"""One ADMM iteration of convolutional sparse coding, a row at a time while it is in the cache."""

import numpy as np
from numpy.typing import NDArray

from fusekit.jit import kernel
from fusekit.typing import Floats

_SIDE = 8
_ZERO = np.float32(0)


@kernel(fastmath=True)
def _correlate(rows: Floats, filters: Floats, totals: Floats) -> None:
    """Correlate the first eight rows with each filter, adding to its row of `totals`.

    Two filters and two rows at a time fill the vector registers.
    """
    for k in range(0, len(filters), 2):
        upper, lower = totals[k], totals[k + 1]
        for i in range(0, _SIDE, 2):
            first, second = rows[i], rows[i + 1]
            a, b = filters[k, _SIDE * i :], filters[k + 1, _SIDE * i :]
            for x in range(len(upper)):
                upper_sum, lower_sum = upper[x], lower[x]
                for j in range(_SIDE):
                    upper_sum += a[j] * first[x + j] + a[_SIDE + j] * second[x + j]
                    lower_sum += b[j] * first[x + j] + b[_SIDE + j] * second[x + j]
                upper[x], lower[x] = upper_sum, lower_sum


@kernel(fastmath=True)
def _stamp(row: Floats, taps: Floats, places: NDArray[np.uint32], canvas: Floats) -> None:
    """Add a copy of the filter for each coefficient in a row. Only about 1 in 100 is not zero."""
    count = np.uintp(0)
    for x in range(len(row)):  # Listing them without a branch avoids mispredictions.
        places[count] = x
        count += np.uintp(row[x] != 0)
    for place in places[:count]:
        value = row[place]
        for i in range(_SIDE):
            for j in range(_SIDE):
                canvas[i, place + j] += value * taps[_SIDE * i + j]


@kernel(fastmath=True)
def _shrink(sums: Floats, steps: Floats, settings: Floats, row: Floats, energies: Floats) -> None:
    """Update one row of one map, put its Y in `row`, and clear `steps` for the next."""
    old_threshold, dual_scale = settings[0], settings[1]
    threshold, relaxation = settings[2], settings[3]
    x_energy = y_energy = u_energy = gap_energy = change_energy = _ZERO
    for i in range(len(sums)):
        clipped = min(max(sums[i], -old_threshold), old_threshold)
        old_y, old_u = sums[i] - clipped, dual_scale * clipped
        x = old_y - old_u + steps[i]
        total = old_y + relaxation * (x - old_y) + old_u
        u = min(max(total, -threshold), threshold)
        y = total - u
        sums[i], row[i], steps[i] = total, y, _ZERO
        x_energy += x * x
        y_energy += y * y
        u_energy += u * u
        gap_energy += (x - y) * (x - y)
        change_energy += (y - old_y) * (y - old_y)
    for i, energy in enumerate((x_energy, y_energy, u_energy, gap_energy, change_energy)):
        energies[i] += energy


@kernel
def advance_rows(
    sums: Floats,
    correction: Floats,
    filters: Floats,
    settings: Floats,
    rendered: Floats,
    energies: Floats,
) -> None:
    """Apply Dᵀ to the correction, update Y + U in `sums`, and add D Y to `rendered`."""
    height, count, width = sums.shape
    steps = np.zeros((count, correction.shape[1] - _SIDE + 1), np.float32)
    row, places = np.empty(width, np.float32), np.empty(width, np.uint32)
    for y in range(height):
        _correlate(correction[y:], filters, steps)
        for k in range(count):
            _shrink(sums[y, k], steps[k], settings, row, energies)
            _stamp(row, filters[k], places, rendered[y:])
