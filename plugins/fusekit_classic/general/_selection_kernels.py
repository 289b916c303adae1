"""The consistency check, a row at a time."""

import numpy as np
from numpy.typing import NDArray

from fusekit.jit import kernel
from fusekit.typing import Floats


@kernel
def _row_activity(band: Floats, y: int, line: Floats, out: Floats) -> None:
    """Take the largest magnitude among three columns, in row `y` of the extended band."""
    height, width = band.shape
    beyond = y < 0 or y >= height
    row = band[1 if y < 0 else height - 2 if y >= height else y]
    for x in range(width):
        line[x + 2] = abs(row[x])
    line[1], line[width + 2] = (0.0, 0.0) if beyond else (line[3], line[width])
    for x in range(width + 2):
        out[x] = max(line[x], line[x + 1], line[x + 2])


@kernel
def _vote(activity: Floats, tie: float, best: Floats, votes: NDArray[np.int32]) -> None:
    """Give each position's vote to the last source that is the most active in the three rows."""
    for x in range(len(best)):
        best[x] = 0
    for source in range(len(activity)):
        a, b, c = activity[source, 0], activity[source, 1], activity[source, 2]
        for x in range(len(best)):
            ours = max(a[x], b[x], c[x])
            votes[x] = source if ours >= best[x] - tie else votes[x]
            best[x] = max(ours, best[x])


@kernel
def follow_majority(bands: Floats, tie: float, out: Floats) -> None:
    count, height, width = bands.shape
    # Rings of three rows. Their order does not matter to a maximum or a count.
    activity, votes = np.zeros((count, 3, width + 2)), np.zeros((3, width + 2), np.int32)
    line, best = np.zeros(width + 4), np.zeros(width + 2)
    tally, most = np.zeros(width + 2, np.int32), np.zeros(width, np.int32)
    a, b, c = votes[0], votes[1], votes[2]
    for y in range(-1, height + 2):
        if y <= height:  # Afterwards the ring holds a row too many, so that one is cleared.
            for source in range(count):
                _row_activity(bands[source], y, line, activity[source, y % 3])
        else:
            activity[:, y % 3] = 0
        _vote(activity, tie, best, votes[y % 3])
        if y < 2:
            continue
        chosen = out[y - 2]
        most[:] = 0
        for source in range(count):
            ours = bands[source, y - 2]
            for x in range(width + 2):
                tally[x] = np.int32(a[x] == source) + np.int32(b[x] == source) + (c[x] == source)
            for x in range(width):
                nearby = np.int32(tally[x] + tally[x + 1] + tally[x + 2])
                coefficient, so_far = ours[x], chosen[x]
                chosen[x] = coefficient if nearby >= most[x] else so_far
                most[x] = max(nearby, most[x])
