"""Mertens' three quality measures, in one pass over H×(W·C) rows of samples."""

import numpy as np

from fusekit.image.arrays import Image
from fusekit.jit import helper, kernel
from fusekit.typing import Floats

f32 = np.float32
Triple = tuple[np.float32, ...]
_FLOOR = f32(1e-12)  # Where no source has any merit, all count alike.


@helper(fastmath={"contract"})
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


@helper()
def _load_row(samples: Image, planes: Floats) -> None:
    """Split a row into red, green and blue, which are equal for gray, and replicate their ends."""
    width = planes.shape[1] - 2
    if len(samples) == width:
        for x in range(width):
            planes[0, x + 1] = planes[1, x + 1] = planes[2, x + 1] = samples[x]
    else:
        for x in range(len(samples) // 3):
            red, green, blue = samples[3 * x], samples[3 * x + 1], samples[3 * x + 2]
            planes[0, x + 1], planes[1, x + 1], planes[2, x + 1] = red, green, blue
    for channel in range(3):
        planes[channel, 0], planes[channel, width + 1] = planes[channel, 1], planes[channel, width]


@helper(fastmath={"contract"}, forceinline=True)
def _measures(
    rows: tuple[Floats, Floats, Floats], x: int, unit: np.float32, gray: Triple, is_gray: bool
) -> Triple:
    """Return the contrast, saturation and well-exposedness of a pixel of the middle row."""
    above, row, below = rows
    # The channels are filtered before they mix, so that a Laplacian of zero has no rounding noise.
    laplacian = f32(0)
    for k in range(3):
        around = (above[k, x + 1] + below[k, x + 1]) + (row[k, x] + row[k, x + 2])
        laplacian += gray[k] * (around - f32(4) * row[k, x + 1])
    red, green, blue = row[0, x + 1], row[1, x + 1], row[2, x + 1]
    a, b, c = red - green, green - blue, blue - red
    saturation = np.sqrt(a * a + b * b + c * c) * (unit * f32(1 / 3)) + f32(is_gray)
    a, b, c = red * unit - f32(0.5), green * unit - f32(0.5), blue * unit - f32(0.5)
    distance = (a * a + b * b + c * c) * f32(1 / 3 if is_gray else 1)
    return abs(laplacian) * unit, saturation, _well_exposed(distance)


@kernel(fastmath={"contract"})
def weigh_rows(
    source: Image, white: int, gray: Triple, exponents: Triple, out: Floats, start: int, stop: int
) -> None:
    height, width = out.shape
    is_gray, unit, one = source.shape[1] == width, f32(1 / white), f32(1)
    p, q, r = exponents
    needs_powers = p * p != p or q * q != q or r * r != r
    recent = np.empty((3, 3, width + 2), f32)
    for y in range(start - 2, stop):
        _load_row(source[min(max(y + 1, 0), height - 1)], recent[(y + 1) % 3])
        if y < start:
            continue
        rows, weights = (recent[(y - 1) % 3], recent[y % 3], recent[(y + 1) % 3]), out[y]
        if needs_powers:
            for x in range(width):
                c, s, e = _measures(rows, x, unit, gray, is_gray)
                weights[x] = c**p * s**q * e**r + _FLOOR
        else:  # Exponents of 0 and 1 only, in a form that is vectorised.
            for x in range(width):
                c, s, e = _measures(rows, x, unit, gray, is_gray)
                weights[x] = (p * c + (one - p)) * (q * s + (one - q)) * (
                    r * e + (one - r)
                ) + _FLOOR
