"""The arithmetic between the box filters of `fmmef`."""

import numpy as np

from fusekit.filters.borders import Floats
from fusekit.jit import kernel

_FLOOR = 1e-12


@kernel
def channel_moments(planes: Floats, mean: Floats, power: Floats) -> None:
    """Average the channels and their squares, in float64, since a variance is their difference."""
    channels, height, width = planes.shape
    for y in range(height):
        means, powers = mean[y], power[y]
        means[:], powers[:] = 0, 0
        for channel in range(channels):
            row = planes[channel, y]
            for x in range(width):
                part = row[x] * (1 / channels)
                means[x] += part
                powers[x] += part * row[x]


@kernel
def structure_gains(
    means: Floats, powers: Floats, scale: float, gains: Floats, shift: Floats
) -> None:
    """Find each source's gain ``max(c) * c**3 / sum(c**4)``, and the sum of gain times mean.

    The strength c is the square root of `scale` times the variance. Arrays are K×H×W or H×W.
    """
    count, height, width = means.shape
    cubes, greatest, total = np.empty((count, width)), np.empty(width), np.empty(width)
    for y in range(height):
        greatest[:], total[:], shift[y] = 0, 0, 0
        for source in range(count):
            mean, power, cube = means[source, y], powers[source, y], cubes[source]
            for x in range(width):
                strength = np.sqrt(scale * max(power[x] - mean[x] * mean[x], 0)) + _FLOOR
                cube[x] = strength * strength * strength
                greatest[x] = max(greatest[x], strength)
                total[x] += cube[x] * strength + _FLOOR
        for source in range(count):
            mean, cube, gain, out = means[source, y], cubes[source], gains[source, y], shift[y]
            for x in range(width):
                gain[x] = greatest[x] * cube[x] / total[x]
                out[x] += gain[x] * mean[x]
