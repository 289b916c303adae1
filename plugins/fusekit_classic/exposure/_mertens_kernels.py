"""Mertens' three quality measures, in one pass over H×(W·C) rows of samples."""

import numpy as np

from fusekit.filters.borders import Floats
from fusekit.image.arrays import Image
from fusekit.jit import kernel

f32 = np.float32
_FLOOR = f32(1e-12)  # Where no source has any merit, all count alike.


@kernel(fastmath={"contract"})
def _well_exposed(distance: np.float32) -> np.float32:
    """Return exp(-distance / (2 * 0.2**2)) for a squared distance from mid-gray, up to 0.75.

    Numba calls `exp` for one value at a time. This series, around the middle of the range and
    raised to the 16th power, is vectorised and good to five digits.
    """
    t = (f32(0.375) - distance) * f32(12.5 / 16)
    tail = f32(1 / 24) + t * (f32(1 / 120) + t * f32(1 / 720))
    power = f32(1) + t * (f32(1) + t * (f32(1 / 2) + t * (f32(1 / 6) + t * tail)))
    for _ in range(4):
        power *= power
    return power * f32(np.exp(-0.375 * 12.5))


@kernel
def _laplacian(
    up: Image, row: Image, down: Image, channels: int, line: Floats, out: Floats
) -> None:
    """Filter each channel before they mix, so that it is exactly zero where it should be."""
    centre, right = line[channels:], line[2 * channels :]
    for x in range(len(row)):
        centre[x] = row[x]
    for channel in range(channels):
        line[channel], centre[len(row) + channel] = row[channel], row[len(row) - channels + channel]
    for x in range(len(row)):
        out[x] = (f32(up[x]) + f32(down[x])) + (line[x] + right[x]) - f32(4) * centre[x]


@kernel
def _raise_to(values: Floats, exponent: float) -> None:
    if exponent != 1:
        for x in range(len(values)):
            values[x] = values[x] ** f32(exponent) if exponent else 1


@kernel(fastmath={"contract"})
def weigh_rows(
    source: Image,
    white: int,
    gray: tuple[float, float, float],
    exponents: tuple[float, float, float],
    out: Floats,
    start: int,
    stop: int,
) -> None:
    height, width = out.shape
    channels, unit, half = source.shape[1] // width, f32(1 / white), f32(0.5)
    to_red, to_green, to_blue = f32(gray[0] / white), f32(gray[1] / white), f32(gray[2] / white)
    line, edges = np.empty((width + 2) * channels, f32), np.empty(width * channels, f32)
    contrast, saturation, exposure = (
        np.empty(width, f32),
        np.empty(width, f32),
        np.empty(width, f32),
    )
    samples = line[channels:]
    for y in range(start, stop):
        above, below = source[max(y - 1, 0)], source[min(y + 1, height - 1)]
        _laplacian(above, source[y], below, channels, line, edges)
        if channels == 3:
            for x in range(width):
                red, green, blue = edges[3 * x], edges[3 * x + 1], edges[3 * x + 2]
                contrast[x] = abs(to_red * red + to_green * green + to_blue * blue)
            for x in range(width):
                red, green, blue = samples[3 * x], samples[3 * x + 1], samples[3 * x + 2]
                a, b, c = red - green, green - blue, blue - red
                saturation[x] = np.sqrt(a * a + b * b + c * c) * (unit * f32(1 / 3))
                a, b, c = red * unit - half, green * unit - half, blue * unit - half
                exposure[x] = _well_exposed(a * a + b * b + c * c)
        else:
            for x in range(width):
                a = samples[x] * unit - half
                contrast[x], saturation[x] = abs(edges[x]) * unit, 1
                exposure[x] = _well_exposed(a * a)
        _raise_to(contrast, exponents[0])
        _raise_to(saturation, exponents[1])
        _raise_to(exposure, exponents[2])
        weights = out[y]
        for x in range(width):
            weights[x] = contrast[x] * saturation[x] * exposure[x] + _FLOOR
