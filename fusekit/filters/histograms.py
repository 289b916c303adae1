"""Histogram matching."""

import numpy as np
from numpy.typing import NDArray


def matching_levels(counts: NDArray[np.int64], wanted: NDArray[np.int64]) -> NDArray[np.uint8]:
    """Return the level that each level must become, for one histogram to follow another.

    Both count the same number of pixels, in up to 256 levels. The rule is MATLAB's ``imhistmatch``.

    >>> matching_levels(np.array([2, 2, 0, 0]), np.array([0, 0, 2, 2])).tolist()
    [2, 3, 3, 3]
    """
    slack = counts / 2
    slack[[0, -1]] = 0
    return np.searchsorted(wanted.cumsum(), counts.cumsum() - slack).astype(np.uint8)
