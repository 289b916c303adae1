"""Queue loops on flattened, padded images. `ring` holds the offsets of a pixel's neighbours."""

import heapq

import numpy as np
from numpy.typing import NDArray

from fusekit.filters import Mask
from fusekit.jit import kernel
from fusekit.typing import Floats


@kernel
def peel(
    mask: Mask,
    ring: NDArray[np.intp],
    removable: Mask,
    checks_due: NDArray[np.uint8],
    queue: NDArray[np.intp],
    removed: NDArray[np.intp],
) -> None:
    """Alternate the two passes. A pixel that survives both rests until a neighbour goes."""
    waiting, parity = len(queue), 0
    while waiting:
        kept = gone = 0
        for pixel in queue[:waiting]:
            pattern = 0
            for bit in range(8):
                pattern |= mask[pixel + ring[bit]] << bit
            checks_due[pixel] -= 1
            if removable[parity, pattern]:
                removed[gone] = pixel
                gone += 1
            elif checks_due[pixel]:
                queue[kept] = pixel
                kept += 1
        for pixel in removed[:gone]:
            mask[pixel] = False
        for pixel in removed[:gone]:
            for offset in ring:
                if mask[pixel + offset]:
                    if not checks_due[pixel + offset]:
                        queue[kept] = pixel + offset
                        kept += 1
                    checks_due[pixel + offset] = 2
        waiting, parity = kept, 1 - parity


@kernel
def flood(
    heights: Floats,
    basins: NDArray[np.int32],
    unseen: Mask,
    shore: NDArray[np.intp],
    ring: NDArray[np.intp],
) -> None:
    """Grow the basins, lowest pixel first, and the oldest among equals. Lines keep the label 0."""
    queue = [(-np.inf, age, shore[age]) for age in range(len(shore))]
    age = len(queue)
    while queue:
        level, _, pixel = heapq.heappop(queue)
        basin, contested = basins[pixel], False
        for offset in ring:
            neighbour = basins[pixel + offset]
            contested |= neighbour != 0 and basin != 0 and neighbour != basin
            basin = basin or neighbour
        if contested:
            continue
        basins[pixel] = basin
        for offset in ring:
            if unseen[pixel + offset]:
                unseen[pixel + offset] = False
                heapq.heappush(queue, (max(heights[pixel + offset], level), age, pixel + offset))
                age += 1
