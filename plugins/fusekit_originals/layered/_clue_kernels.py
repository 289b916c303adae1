"""The per-pixel steps before and after the network."""

import numpy as np
from numpy.typing import NDArray

from fusekit.image.arrays import Image
from fusekit.jit import kernel

Floats = NDArray[np.float32]


@kernel(fastmath=True)
def look_up(values: Floats, curve: Floats, out: Floats) -> None:
    """Read a curve over 0..1 at the nearest of its knots."""
    last = np.float32(len(curve) - 1)
    for i in range(len(values)):
        out[i] = curve[np.uint32(min(max(values[i] * last, np.float32(0)), last) + np.float32(0.5))]


@kernel(fastmath=True)
def mark_prominent(colors: Floats, halo: Floats, power: Floats, cell: int, out: Floats) -> None:
    """Give 1 to colours that, with their cell's `halo`, are well above its mean `power`."""
    for row in range(out.shape[0]):
        for across in range(power.shape[1]):
            red, green, blue = halo[row // cell, across]
            usual = np.float32(0.7) * power[row // cell, across] + np.float32(3e-4)
            for column in range(across * cell, (across + 1) * cell):
                own = (colors[row, column, 0] + red) ** 2 + (colors[row, column, 1] + green) ** 2
                own += (colors[row, column, 2] + blue) ** 2
                out[row, column] = own * own / (own * own + usual * usual)


@kernel(fastmath=True)
def gather_features(
    mean: Floats, terms: Floats, outlines: Floats, coarse: Floats, cell: int, out: Floats
) -> None:
    """Give each pixel its colour, the frames' difference, the other terms' gray, and its cell's.

    Then come the plain difference, with which a layer can look at either frame alone; the
    other terms' strength in colour, since an object may be as bright as its background; and each
    frame's outlines.
    """
    width, three = mean.shape[1], np.float32(3)
    # Each feature is worked out along a row, where the processor does many pixels at once.
    line = np.empty((out.shape[2], width), np.float32)
    for row in range(mean.shape[0]):
        for channel in range(3):
            for x in range(width):
                line[channel, x] = three * (mean[row, x, channel] - np.float32(0.45))
                line[3 + channel, x] = terms[0, row, x, channel]
                line[14 + channel, x] = three * terms[0, row, x, channel]
        for term in range(1, 5):
            colors = terms[term, row].ravel()
            for x in range(width):
                red, green, blue = colors[3 * x], colors[3 * x + 1], colors[3 * x + 2]
                line[5 + term, x] = (red + green + blue) * np.float32(1 / 3)
                line[16 + term, x] = red * red + green * green + blue * blue
            for x in range(width):
                line[16 + term, x] = three * np.sqrt(np.sqrt(line[16 + term, x]))
        for feature in range(3, 10):  # Faint detail says as much about focus as strong detail.
            for x in range(width):
                line[feature, x] *= three / np.sqrt(abs(line[feature, x]) + np.float32(0.008))
        for frame in range(2):
            for x in range(width):
                line[21 + frame, x] = three * outlines[frame, row, x]
        if row % cell == 0:
            for feature in range(4):
                for x in range(width):
                    line[10 + feature, x] = coarse[row // cell, x // cell, feature]
        for x in range(width):
            for feature in range(len(line)):
                out[row, x, feature] = line[feature, x]


@kernel(fastmath=True)
def add_terms(terms: Floats, weights: Floats, image: Floats) -> None:
    for row in range(image.shape[0]):
        for x in range(image.shape[1]):
            red, green, blue = image[row, x, 0], image[row, x, 1], image[row, x, 2]
            for term in range(len(terms)):
                red += weights[row, x, term] * terms[term, row, x, 0]
                green += weights[row, x, term] * terms[term, row, x, 1]
                blue += weights[row, x, term] * terms[term, row, x, 2]
            image[row, x, 0], image[row, x, 1], image[row, x, 2] = red, green, blue


@kernel
def blend_in(other: Image, shares: Floats, rounding: np.float32, image: Image) -> None:
    """Give `other` its share of each pixel. Where that is 0 or 1, the samples are exact."""
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            share = shares[row, column]
            if share > 0:
                for channel in range(image.shape[2]):
                    own = (np.float32(1) - share) * image[row, column, channel]
                    taken = share * other[row, column, channel]
                    image[row, column, channel] = own + taken + rounding
