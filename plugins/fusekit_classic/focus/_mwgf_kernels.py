"""The pixel loops of `mwgf`'s reconstruction."""

import math

import numpy as np
from numpy.typing import NDArray

from fusekit.jit import kernel
from fusekit.typing import Floats

_EPS = float(np.finfo(float).eps)
_RATE = 0.1
_STEPS_PER_SWEEP = 20


@kernel
def fuse_gradients(weight: Floats, first: Floats, second: Floats) -> None:
    """Replace `first` by the principal direction and strength of the weighted structure tensor."""
    for y in range(weight.shape[0]):
        for x in range(weight.shape[1]):
            w = weight[y, x]
            ax, ay = w * first[0, y, x], w * first[1, y, x]
            bx, by = (1 - w) * second[0, y, x], (1 - w) * second[1, y, x]
            xx, yy, xy = ax * ax + bx * bx, ay * ay + by * by, ax * ay + bx * by
            gap = math.sqrt((xx - yy) ** 2 + 4 * xy * xy)
            slant = (xx - yy + gap) / ((2 * xy + _EPS) or _EPS)
            gy = math.sqrt((xx + yy + gap) / 2) / math.sqrt(slant * slant + 1)
            gx = slant * gy
            sign = np.sign(gx * (ax + bx) + gy * (ay + by) + _EPS)
            first[0, y, x], first[1, y, x] = sign * gx, sign * gy


@kernel
def descend(estimate: Floats, divergence: Floats, levels: NDArray[np.uint8], steps: int) -> None:
    """Take gradient steps on the Poisson equation, with the Laplacian of the rounded estimate.

    `levels` holds that rounding for even and for odd steps, with a spare column on each side.
    Each step trails the one before by a row, so that a sweep takes many while rows are cached.
    """
    height, width = estimate.shape
    for done in range(0, steps, _STEPS_PER_SWEEP):
        depth = min(_STEPS_PER_SWEEP, steps - done)
        for front in range(height + depth - 1):
            for lag in range(max(front - height + 1, 0), min(depth, front + 1)):
                y, old = front - lag, levels[(done + lag) % 2]
                above, row, below = old[max(y - 1, 0)], old[y], old[min(y + 1, height - 1)]
                new, values, target = levels[(done + lag + 1) % 2, y], estimate[y], divergence[y]
                for x in range(width):
                    around = above[x + 1] + below[x + 1] + row[x] + row[x + 2]
                    laplacian = np.int32(np.int32(around) - 4 * np.int32(row[x + 1]))
                    value = min(max(values[x] + _RATE * (laplacian - target[x]), 0.0), 255.0)
                    values[x], new[x + 1] = value, np.int32(value + 0.5)
                new[0], new[width + 1] = new[1], new[width]
