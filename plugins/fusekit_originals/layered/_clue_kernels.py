"""The per-pixel steps before and after the network."""

import numpy as np
from numpy.typing import NDArray

from fusekit.jit import kernel

Floats = NDArray[np.float32]


@kernel(fastmath=True)
def look_up(values: Floats, curve: Floats, out: Floats) -> None:
    """Read a curve over 0..1 at the nearest of its knots."""
    last = np.float32(len(curve) - 1)
    for i in range(len(values)):
        out[i] = curve[np.uint32(min(max(values[i] * last, np.float32(0)), last) + np.float32(0.5))]


@kernel(fastmath=True)
def gather_features(mean: Floats, terms: Floats, coarse: Floats, cell: int, out: Floats) -> None:
    """Give each pixel its colour, the frames' difference, the other terms' gray, and its cell's."""
    for row in range(mean.shape[0]):
        for column in range(mean.shape[1]):
            for channel in range(3):
                out[row, column, channel] = 3 * (mean[row, column, channel] - np.float32(0.45))
                out[row, column, 3 + channel] = terms[0, row, column, channel]
            for term in range(1, 5):
                color = terms[term, row, column]
                out[row, column, 5 + term] = (color[0] + color[1] + color[2]) * np.float32(1 / 3)
            for feature in range(3, 10):  # Faint detail says as much about focus as strong detail.
                value = out[row, column, feature]
                out[row, column, feature] = 3 * value / np.sqrt(abs(value) + np.float32(0.008))
            of_cell = coarse[row // cell, column // cell]
            for feature in range(4):
                out[row, column, 10 + feature] = of_cell[feature]


@kernel(fastmath=True)
def add_terms(terms: Floats, weights: Floats, image: Floats) -> None:
    for term in range(len(terms)):
        for row in range(image.shape[0]):
            for column in range(image.shape[1]):
                weight = weights[row, column, term]
                for channel in range(3):
                    image[row, column, channel] += weight * terms[term, row, column, channel]
