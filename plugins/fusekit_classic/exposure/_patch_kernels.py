"""The length of a weighted sum of patches, in time linear in the number of images."""

import numpy as np
from numpy.typing import NDArray

from fusekit.jit import kernel
from fusekit.typing import Floats


@kernel(fastmath={"contract", "reassoc"})
def mixture_norms(
    planes: Floats,
    side: int,
    tops: NDArray[np.intp],
    lefts: NDArray[np.intp],
    gains: Floats,
    shifts: Floats,
    out: Floats,
) -> None:
    """Measure ``shift + sum(gain * patch)`` over the K×C×H×W planes, at each top and left."""
    count, channels, _, width = planes.shape
    column = side * channels
    # A band of rows is kept column by column, so that each patch is one run of memory.
    band, mixture = np.empty((count, width * column)), np.empty(side * column)
    loaded = 0
    for row, top in enumerate(tops):
        for image in range(count):
            for y in range(loaded, top + side):
                for channel in range(channels):
                    samples, slot = planes[image, channel, y], y % side * channels + channel
                    for x in range(width):
                        band[image, x * column + slot] = samples[x]
        loaded = top + side
        for place, left in enumerate(lefts):
            mixture[:] = shifts[row, place]
            for image in range(count):
                gain, patch = gains[image, row, place], band[image, left * column :]
                if gain != 0:
                    for index in range(len(mixture)):
                        mixture[index] += gain * patch[index]
            energy = 0.0
            for index in range(len(mixture)):
                energy += mixture[index] * mixture[index]
            out[row, place] = np.sqrt(energy)
