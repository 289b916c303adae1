"""The pixel loops of `dsift`."""

import math

import numpy as np

from fusekit.jit import kernel
from fusekit.typing import Floats

_CELLS, _CELL, _ORIENTATIONS = 4, 6, 8
_LENGTH = _CELLS * _CELLS * _ORIENTATIONS
_RADIUS = 3
_SIDE = 2 * _RADIUS + 1
_CAP = np.float32(0.2)
_SUMS_IN_ANY_ORDER = {"reassoc", "contract"}


@kernel
def split_orientations(
    gx: Floats, gy: Floats, cosines: Floats, sines: Floats, oriented: Floats
) -> None:
    """Share each gradient's magnitude among the orientations, by the ninth power of a cosine."""
    for y in range(gx.shape[0]):
        for x in range(gx.shape[1]):
            magnitude = math.sqrt(gx[y, x] ** 2 + gy[y, x] ** 2)
            cos, sin = gx[y, x] / (magnitude or 1.0), gy[y, x] / (magnitude or 1.0)
            for k in range(_ORIENTATIONS):
                oriented[y, x, k] = magnitude * max(cos * cosines[k] + sin * sines[k], 0.0) ** 9


@kernel(fastmath=_SUMS_IN_ANY_ORDER)
def _describe(cells: Floats, y: int, x: int, descriptor: Floats) -> None:
    """Gather a pixel's descriptor, and normalise it as SIFT does if its norm exceeds 1."""
    for cell in range(_CELLS * _CELLS):
        histogram = cells[y + _CELL * (cell // _CELLS), x + _CELL * (cell % _CELLS)]
        for k in range(_ORIENTATIONS):
            descriptor[cell * _ORIENTATIONS + k] = histogram[k]
    energy = capped_energy = np.float32(0)
    for i in range(_LENGTH):
        energy += descriptor[i] * descriptor[i]
    if energy > 1:
        cap = _CAP * np.sqrt(energy)
        for i in range(_LENGTH):
            descriptor[i] = min(descriptor[i], cap)
            capped_energy += descriptor[i] * descriptor[i]
        for i in range(_LENGTH):
            descriptor[i] /= np.sqrt(capped_energy)


@kernel(fastmath=_SUMS_IN_ANY_ORDER)
def _best_match(own: Floats, others: Floats, y: int, x: int) -> tuple[int, int]:
    """Find the other source's nearest descriptor in the window: the leftmost, then the highest."""
    wanted = own[y % _SIDE, x]
    best, match = np.inf, (y, x)
    for column in range(x - _RADIUS, x + _RADIUS + 1):
        for row in range(y - _RADIUS, y + _RADIUS + 1):
            candidate, distance = others[row % _SIDE, column], np.float32(0)
            for i in range(_LENGTH):
                difference = wanted[i] - candidate[i]
                distance += difference * difference
            if distance < best:
                best, match = float(distance), (row, column)
    return match


@kernel
def settle(
    cells: tuple[Floats, Floats],
    frequencies: tuple[Floats, Floats],
    weight: Floats,
    start: int,
    stop: int,
) -> None:
    """Give an undecided pixel to the source that is sharper both at it and at its match.

    Descriptors take 512 bytes each, so only the window's rows are kept, and filled on demand.
    """
    height, width = weight.shape
    bottom, right = height - _RADIUS, width - _RADIUS
    descriptors = np.empty((2, _SIDE, width, _LENGTH), np.float32)
    row_held = np.full((_SIDE, width), -1)
    first, second = frequencies
    for y in range(max(start, _RADIUS), min(stop, bottom)):
        for x in range(_RADIUS, right):
            if weight[y, x] != 0.5:
                continue
            for row in range(y - _RADIUS, y + _RADIUS + 1):
                slot = row % _SIDE
                for column in range(x - _RADIUS, x + _RADIUS + 1):
                    if row_held[slot, column] != row:
                        row_held[slot, column] = row
                        for source in range(2):
                            _describe(cells[source], row, column, descriptors[source, slot, column])
            ya, xa = _best_match(descriptors[1], descriptors[0], y, x)
            yb, xb = _best_match(descriptors[0], descriptors[1], y, x)
            if min(ya, xa, yb, xb) < _RADIUS or max(ya, yb) >= bottom or max(xa, xb) >= right:
                continue
            if first[y, x] > second[yb, xb] and second[y, x] < first[ya, xa]:
                weight[y, x] = 1
            elif first[y, x] < second[yb, xb] and second[y, x] > first[ya, xa]:
                weight[y, x] = 0
