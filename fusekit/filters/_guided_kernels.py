"""The guided filter in one sweep down the image, with running sums in float64."""

import numpy as np

from fusekit.jit import kernel
from fusekit.typing import Floats


@kernel
def _count_inside(centre: int, radius: int, length: int) -> int:
    return min(centre + radius + 1, length) - max(centre - radius, 0)


@kernel
def _sum_across(first: Floats, second: Floats, first_sums: Floats, second_sums: Floats) -> None:
    """Sum windows along two zero-padded lines. Two at once hide the latency of addition."""
    side = len(first) - len(first_sums)
    one, two = 0.0, 0.0
    for x in range(side):
        one, two = one + first[x], two + second[x]
    first_ahead, second_ahead = first[side:], second[side:]
    for x in range(len(first_sums)):
        one += first_ahead[x] - first[x]
        two += second_ahead[x] - second[x]
        first_sums[x], second_sums[x] = one, two


@kernel
def _add_moments(guide: Floats, plane: Floats, sign: float, moments: Floats, lead: int) -> None:
    guides, planes = moments[0, lead:], moments[1, lead:]
    squares, products = moments[2, lead:], moments[3, lead:]
    for x in range(len(guide)):
        signed = sign * guide[x]
        guides[x] += signed
        planes[x] += sign * plane[x]
        squares[x] += signed * guide[x]
        products[x] += signed * plane[x]


@kernel
def guided_sweep(guide: Floats, plane: Floats, radius: int, epsilon: float, out: Floats) -> None:
    """Fit a line in each window, and average the fits `radius` rows behind that."""
    height, width = guide.shape
    side, lead = 2 * radius + 1, radius + 1
    moments, fits = np.zeros((4, width + side)), np.zeros((2, width + side))  # Sums down columns.
    recent, sums = np.zeros((2 * min(side, height + radius), width)), np.zeros((4, width))
    per_column = np.zeros(width)
    for x in range(width):
        per_column[x] = 1 / _count_inside(x, radius, width)
    slope_sums, offset_sums = fits[0, lead:], fits[1, lead:]
    for y in range(-radius, height + radius):
        if y + radius < height:
            _add_moments(guide[y + radius], plane[y + radius], 1.0, moments, lead)
        if 0 <= y - lead < height:
            _add_moments(guide[y - lead], plane[y - lead], -1.0, moments, lead)
        if y < 0:
            continue
        slopes, offsets = recent[2 * (y % side)], recent[2 * (y % side) + 1]
        for x in range(width):
            slope_sums[x] -= slopes[x]
            offset_sums[x] -= offsets[x]
        if y < height:
            _sum_across(moments[0], moments[1], sums[0], sums[1])
            _sum_across(moments[2], moments[3], sums[2], sums[3])
            per_row = 1 / _count_inside(y, radius, height)
            for x in range(width):
                scale = per_row * per_column[x]
                guide_mean, plane_mean = sums[0, x] * scale, sums[1, x] * scale
                variance = sums[2, x] * scale - guide_mean * guide_mean
                slopes[x] = (sums[3, x] * scale - guide_mean * plane_mean) / (variance + epsilon)
                offsets[x] = plane_mean - slopes[x] * guide_mean
            for x in range(width):
                slope_sums[x] += slopes[x]
                offset_sums[x] += offsets[x]
        if y >= radius:
            _sum_across(fits[0], fits[1], sums[0], sums[1])
            per_row = 1 / _count_inside(y - radius, radius, height)
            levels, row = guide[y - radius], out[y - radius]
            for x in range(width):
                row[x] = (sums[0, x] * levels[x] + sums[1, x]) * (per_row * per_column[x])
