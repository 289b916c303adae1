"""Thinning and watershed lines, in time that follows the number of pixels they visit.

scikit-image has both, but its thinning sweeps the whole image for each layer that it peels, and
its watershed puts some lines elsewhere than MATLAB's does.
"""

import numpy as np
from numpy.typing import NDArray

from fusekit.filters import Mask, Octagon, dilate
from fusekit.typing import Floats


def thin(mask: Mask) -> Mask:
    """Peel a mask down to its skeleton.

    References
    ----------
    Z. Guo, R. W. Hall, "Parallel thinning with two-subiteration algorithms", Communications of
    the ACM 32(3), 1989.
    """
    from fusekit_classic.focus._line_kernels import peel

    padded = np.ascontiguousarray(np.pad(mask, 1))
    row = padded.shape[1]
    ring = np.array([1, 1 - row, -row, -1 - row, -1, row - 1, row, row + 1])
    queue, checks_due = np.flatnonzero(padded), 2 * padded.ravel().view(np.uint8)
    peel(padded.ravel(), ring, _removable(), checks_due, queue, np.empty_like(queue))
    return padded[1:-1, 1:-1]


def _removable() -> Mask:
    """Tabulate both passes. Bit i of a column's number is neighbour i, anticlockwise from east."""
    x = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(bool)
    sides, corners, next_sides = x[::2], x[1::2], x[[2, 4, 6, 0]]
    crossings = (~sides & (corners | next_sides)).sum(axis=0)
    neighbours = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    spare = (crossings == 1) & (neighbours >= 2) & (neighbours <= 3)
    return spare & ~np.array([(x[1] | x[2] | ~x[7]) & x[0], (x[5] | x[6] | ~x[3]) & x[4]])


def watershed_lines(relief: Floats, markers: NDArray[np.int32]) -> Mask:
    """Flood from the numbered markers, 8-connected, and mark where two floods meet.

    References
    ----------
    F. Meyer, "Topographic distance and watershed lines", Signal Processing 38(1), 1994.
    """
    from fusekit_classic.focus._line_kernels import flood

    if markers.max() < 2:
        return np.zeros(markers.shape, bool)
    shore = (markers > 0) & dilate(markers == 0, Octagon(1, 2))
    # Ties are settled column by column, as in MATLAB, so the kernel gets the transposes.
    heights, basins, shore = (np.pad(plane.T, 1).ravel() for plane in (relief, markers, shore))
    unseen = np.pad(markers.T == 0, 1)
    ring = np.add.outer(np.array([-1, 0, 1]) * unseen.shape[1], [-1, 0, 1]).ravel()
    flood(heights, basins, unseen.ravel(), np.flatnonzero(shore), np.delete(ring, 4))
    return basins.reshape(unseen.shape)[1:-1, 1:-1].T == 0
