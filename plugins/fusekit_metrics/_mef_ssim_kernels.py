"""The compiled loop that keeps MEF-SSIM linear in the number of sources."""

import numpy as np

from fusekit.jit import kernel
from fusekit.typing import Floats


@kernel(fastmath={"contract"})
def add_blend_squares(
    cuts: Floats, weights: Floats, mean: Floats, taps: Floats, squares: Floats
) -> None:
    """Blend each window of the cuts by its own weights, and sum its squares about `mean`."""
    sources, rows, columns = weights.shape
    line = np.empty(columns)
    for row in range(rows):
        total = squares[row]
        for down in range(len(taps)):
            for across in range(len(taps)):
                for column in range(columns):
                    line[column] = -mean[row, column]
                for source in range(sources):
                    weight, samples = weights[source, row], cuts[source, row + down, across:]
                    for column in range(columns):
                        line[column] += weight[column] * samples[column]
                tap = taps[down] * taps[across]
                for column in range(columns):
                    total[column] += tap * line[column] ** 2
