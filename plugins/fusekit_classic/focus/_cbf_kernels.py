"""The window loops of `cbf`. Their inputs are padded, and they fill the rows start..stop."""

import numpy as np
from numpy.typing import NDArray

from fusekit.jit import kernel
from fusekit.typing import Floats

_SIDE = 5


@kernel
def bilateral_detail(
    plane: NDArray[np.uint8],
    guide: NDArray[np.uint8],
    nearness: Floats,
    likeness: Floats,
    detail: Floats,
    start: int,
    stop: int,
) -> None:
    """Subtract the cross bilateral filter. Averaging differences leaves flat areas exactly 0."""
    side = len(nearness)
    for y in range(start, stop):
        for x in range(detail.shape[1]):
            centre = np.int64(plane[y + side // 2, x + side // 2])
            by_level = likeness[255 - np.int64(guide[y + side // 2, x + side // 2]) :]
            total = weights = 0.0
            for i in range(side):
                values, levels = plane[y + i, x:], guide[y + i, x:]
                row_total = row_weights = 0.0
                for j in range(side):
                    weight = nearness[j] * by_level[levels[j]]
                    row_total += weight * (centre - np.int64(values[j]))
                    row_weights += weight
                total += nearness[i] * row_total
                weights += nearness[i] * row_weights
            detail[y, x] = total / weights


@kernel
def window_variances(detail: Floats, variances: Floats, start: int, stop: int) -> None:
    """Sum the sample variances of the five rows and the five columns of each window."""
    for y in range(start, stop):
        for x in range(variances.shape[1]):
            window = detail[y : y + _SIDE, x : x + _SIDE]
            total = 0.0
            for i in range(_SIDE):
                row_sum = column_sum = 0.0
                for j in range(_SIDE):
                    row_sum += window[i, j]
                    column_sum += window[j, i]
                row_mean, column_mean = row_sum / _SIDE, column_sum / _SIDE
                for j in range(_SIDE):
                    total += (window[i, j] - row_mean) ** 2 + (window[j, i] - column_mean) ** 2
            variances[y, x] = total / (_SIDE - 1)
