"""The compiled loops of NIQE."""

import numpy as np

from fusekit.jit import kernel
from fusekit.typing import Floats, Plane

_FLAT = 1e-9  # A pixel this near to its local mean differs by rounding noise, whose sign is random.
_NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))


@kernel
def halve(padded: Plane, taps: Floats, result: Floats) -> None:
    """Apply a separable filter at the even rows and columns."""
    line = np.empty(padded.shape[1])
    for row in range(result.shape[0]):
        line[:] = 0
        for tap in range(len(taps)):
            weight, samples = taps[tap], padded[2 * row + tap]
            for col in range(len(line)):
                line[col] += weight * samples[col]
        totals = result[row]
        totals[:] = 0
        for tap in range(len(taps)):
            weight, shifted = taps[tap], line[tap:]
            for col in range(len(totals)):
                totals[col] += weight * shifted[2 * col]


@kernel
def sum_block(pixels: Floats, mean: Floats, variance: Floats, sums: Floats) -> None:
    """Fill in a row of `_sum_sides` for a block's contrasts, then one for each neighbour's product.

    Neighbours wrap around within the block.
    """
    side, margin = len(mean), (len(pixels) - len(mean)) // 2
    contrasts, products = np.empty((side, side)), np.empty((side, side))
    for row in range(side):
        centres = pixels[row + margin, margin:]
        for col in range(side):
            difference = centres[col] - mean[row, col]
            contrast = difference / (np.sqrt(abs(variance[row, col])) + 1)
            contrasts[row, col] = 0.0 if abs(difference) < _FLAT else contrast
    _sum_sides(contrasts.reshape(side * side), sums[0])
    for index, (down, across) in enumerate(_NEIGHBOURS):
        shift = -across % side
        for row in range(side):
            ours, theirs, result = contrasts[row], contrasts[(row - down) % side], products[row]
            _multiply(ours[: side - shift], theirs[shift:], result)
            _multiply(ours[side - shift :], theirs, result[side - shift :])
        _sum_sides(products.reshape(side * side), sums[index + 1])


@kernel
def _multiply(first: Floats, second: Floats, result: Floats) -> None:
    for index in range(len(first)):
        result[index] = first[index] * second[index]


@kernel(fastmath={"reassoc"})
def _sum_sides(values: Floats, sums: Floats) -> None:
    """Count the negative and the positive values; sum the squares of each, and all magnitudes."""
    negatives = positives = negative_squares = positive_squares = magnitudes = 0.0
    for index in range(len(values)):
        value = values[index]
        negatives += 1.0 if value < 0 else 0.0
        positives += 1.0 if value > 0 else 0.0
        negative_squares += value * value if value < 0 else 0.0
        positive_squares += value * value if value > 0 else 0.0
        magnitudes += abs(value)
    sums[0], sums[1], sums[2] = negatives, positives, negative_squares
    sums[3], sums[4] = positive_squares, magnitudes
