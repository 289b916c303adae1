"""Compiled counting of levels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusekit.jit import kernel


@kernel
def count_levels(levels: NDArray[np.uint8], counts: NDArray[np.int64]) -> None:
    """Count into the rows of `counts` in turn, so that a run of one level does not stall."""
    for index in range(levels.size):
        counts[index & 3, levels[index]] += 1


@kernel
def count_pairs(first: NDArray[Any], second: NDArray[Any], counts: NDArray[np.int64]) -> None:
    for index in range(first.size):
        counts[first[index], second[index]] += 1
