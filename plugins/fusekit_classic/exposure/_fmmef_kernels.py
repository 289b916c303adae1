"""The arithmetic between the box filters of `fmmef`."""

import numpy as np

from fusekit.jit import kernel
from fusekit.typing import Floats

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
def to_strengths(mean: Floats, power: Floats, scale: float) -> None:
    """Overwrite the mean squares with the square root of `scale` times the variance."""
    for y in range(len(mean)):
        means, powers = mean[y], power[y]
        for x in range(len(means)):
            powers[x] = np.sqrt(scale * max(powers[x] - means[x] * means[x], 0)) + _FLOOR


@kernel
def _tally_row(strengths: Floats, greatest: Floats, total: Floats) -> None:
    """Count a row of one source's strengths c into ``max(c)`` and ``sum(c**4)``."""
    for x in range(len(strengths)):
        square = strengths[x] * strengths[x]
        greatest[x] = max(greatest[x], strengths[x])
        total[x] += square * square + _FLOOR


@kernel
def tally_strengths(strengths: Floats, greatest: Floats, total: Floats) -> None:
    for y in range(len(strengths)):
        _tally_row(strengths[y], greatest[y], total[y])


@kernel
def stack_norms(strengths: Floats, norms: Floats) -> None:
    """Find ``max(c) / sum(c**4)`` over the K×H×W strengths c."""
    count, height, width = strengths.shape
    greatest, total = np.empty(width), np.empty(width)
    for y in range(height):
        greatest[:], total[:] = 0, 0
        for source in range(count):
            _tally_row(strengths[source, y], greatest, total)
        for x in range(width):
            norms[y, x] = greatest[x] / total[x]


@kernel
def structure_gains(
    means: Floats, strengths: Floats, norms: Floats, gains: Floats, shift: Floats
) -> None:
    """Find each source's gain ``norm * c**3``, and the sum of gain times mean."""
    count, height, width = means.shape
    for y in range(height):
        norm, out = norms[y], shift[y]
        out[:] = 0
        for source in range(count):
            mean, strength, gain = means[source, y], strengths[source, y], gains[source, y]
            for x in range(width):
                gain[x] = norm[x] * strength[x] * strength[x] * strength[x]
                out[x] += gain[x] * mean[x]
