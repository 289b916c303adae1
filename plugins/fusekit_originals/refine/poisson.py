"""Find the plane whose slopes best match given ones, by multigrid.

Values between neighbours come as 2×H×W arrays: to the pixel on the right, and to the one below.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fusekit.filters import halve
from fusekit.spans import bands
from fusekit.threads import thread_map
from fusekit.typing import Floats
from fusekit_originals.refine.scales import double

FIRM = 0.03
"""The greatest strength that limits can have."""

_CYCLES = 10
_BAND_PIXELS = 100_000
_DAMPING = 0.8  # The best for Jacobi's method as a smoother in two dimensions.


class Limits(NamedTuple):
    """A pixel that lies outside `low` to `high` costs `strength` times its squared distance."""

    low: Floats
    high: Floats
    strength: float


def steps(plane: Floats) -> Floats:
    """Return each neighbour less the pixel itself. It is 0 where there is no neighbour."""
    return _with_neighbours(np.subtract, plane)


def between(plane: Floats) -> Floats:
    """Return the mean of each pixel and its neighbour."""
    return _with_neighbours(np.add, plane * 0.5)


def integrate(
    slopes: Floats, stiffness: Floats, anchor: Floats, pull: float, limits: Sequence[Limits] = ()
) -> Floats:
    """Minimise ``sum(stiffness * (steps(y) - slopes)**2) + pull * sum((y - anchor)**2)``.

    Leaving the `limits` is penalised, lightly at first: a stiff penalty would pin down all that
    the first guess puts outside, and let go of it only a pixel or two in each cycle.
    """
    grid, plane = _Grid(stiffness), anchor.copy()
    load = grid.add_flow(pull * anchor, -slopes)
    forces, pulls = np.empty_like(plane), np.empty_like(plane)

    def weigh_rows(firmest: float, rows: slice) -> None:
        forces[rows], pulls[rows] = load[rows] - pull * plane[rows], pull
        for low, high, strength in limits:
            penalty = np.float32(min(strength, firmest))
            excess = plane[rows] - np.minimum(np.maximum(plane[rows], low[rows]), high[rows])
            forces[rows] -= penalty * excess
            pulls[rows] += penalty * (excess != 0)

    rising = np.geomspace(min(4 * pull, FIRM), FIRM, _CYCLES - 2)
    for firmest in np.pad(rising, (0, 2), "edge"):
        thread_map(partial(weigh_rows, firmest), bands(plane.shape, _BAND_PIXELS))
        plane += grid.cycle(grid.add_flow(forces, steps(plane)), pulls)
    return plane


class _Grid:
    """Springs between neighbouring pixels, and the same at each coarser scale."""

    def __init__(self, stiffness: Floats) -> None:
        self._springs = across, down = between(stiffness)
        across[:, -1] = down[-1] = 0
        self._diagonal = across + down
        self._diagonal[:, 1:] += across[:, :-1]
        self._diagonal[1:] += down[:-1]
        self._coarser = _Grid(halve(stiffness)) if stiffness.size > 1 else None

    def add_flow(self, total: Floats, stretch: Floats) -> Floats:
        """Add each spring's force to the pixels at its ends. This overwrites both arguments."""
        stretch *= self._springs
        line = total.reshape(-1)
        for forces, offset in zip(stretch.reshape(2, -1), (1, total.shape[1]), strict=True):
            line += forces
            line[offset:] -= forces[:-offset]
        return total

    def residual(self, plane: Floats, load: Floats, pull: Floats) -> Floats:
        forces = pull * plane
        return self.add_flow(np.subtract(load, forces, out=forces), steps(plane))

    def cycle(self, load: Floats, pull: Floats) -> Floats:
        """Return about the plane that has no residual: one V-cycle, starting from 0."""
        if self._coarser is None:
            return load / pull
        step = _DAMPING / (self._diagonal + pull)
        plane = step * load
        rest = _block_sums(self.residual(plane, load, pull))
        plane += double(self._coarser.cycle(rest, _block_sums(pull)), plane.shape)
        step *= self.residual(plane, load, pull)
        plane += step
        return plane


def _with_neighbours(operation: np.ufunc, plane: Floats) -> Floats:
    """Apply ``operation(neighbour, pixel)``. Past the edge, a pixel is its own neighbour."""
    across, down = result = np.empty((2, *plane.shape), plane.dtype)
    line = plane.reshape(-1)  # One long row is quicker than many.
    operation(line[1:], line[:-1], out=across.reshape(-1)[:-1])
    operation(plane[:, -1], plane[:, -1], out=across[:, -1])
    operation(plane[1:], plane[:-1], out=down[:-1])
    operation(plane[-1], plane[-1], out=down[-1])
    return result


def _block_sums(plane: Floats) -> Floats:
    sums = 4 * halve(plane)
    for lines, length in zip((sums, sums.T), plane.shape, strict=True):
        if length % 2:
            lines[-1] /= 2  # `halve` counted it twice.
    return sums
