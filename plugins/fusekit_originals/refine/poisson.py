"""Find the plane whose slopes best match given ones, by multigrid.

Values between neighbours come as 2×H×W arrays: to the pixel on the right, and to the one below.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fusekit.filters import Region, Tile, halve, halved_shape
from fusekit.threads import thread_map
from fusekit.typing import Floats
from fusekit_originals.refine.scales import double, halved_region
from fusekit_originals.refine.tiling import strips

FIRM = 0.03
"""The greatest strength that limits can have."""

_CYCLES = 10
_DAMPING = 0.8  # The best for Jacobi's method as a smoother in two dimensions.


class Limits(NamedTuple):
    """A pixel that lies outside `low` to `high` costs `strength` times its squared distance."""

    low: Floats
    high: Floats
    strength: float


def steps(plane: Floats) -> Floats:
    """Return each neighbour less the pixel itself. It is 0 where there is no neighbour."""
    return _with_neighbours(np.subtract, plane, at_edge=0)


def between(plane: Floats) -> Floats:
    """Return the mean of each pixel and its neighbour. It is 1 where there is no neighbour."""
    return _with_neighbours(np.add, plane * 0.5, at_edge=1)


def integrate(
    slopes: Floats, stiffness: Floats, anchor: Floats, pull: float, limits: Sequence[Limits] = ()
) -> Floats:
    """Minimise ``sum(stiffness * (steps(y) - slopes)**2) + pull * sum((y - anchor)**2)``.

    Leaving the `limits` is penalised, lightly at first: a stiff penalty would pin down all that
    the first guess puts outside, and let go of it only a pixel or two in each cycle.
    """
    grid, plane = _Grid(stiffness), anchor.copy()
    load = grid.add_flow(pull * anchor, -slopes, np.s_[:, :])
    forces, pulls = np.empty_like(plane), np.empty_like(plane)

    def weigh_strip(firmest: float, strip: Tile) -> None:
        core, window, inside = strip
        forces[core] = grid.residual(plane[window], load[window], pull, window)[inside]
        pulls[core] = pull
        for low, high, strength in limits:
            penalty = np.float32(min(strength, firmest))
            excess = plane[core] - np.minimum(np.maximum(plane[core], low[core]), high[core])
            forces[core] -= penalty * excess
            pulls[core] += penalty * (excess != 0)

    rising = np.geomspace(min(4 * pull, FIRM), FIRM, _CYCLES - 2)
    for firmest in np.pad(rising, (0, 2), "edge"):
        thread_map(partial(weigh_strip, firmest), grid.strips)
        plane += grid.cycle(forces, pulls)
    return plane


class _Grid:
    """Springs between neighbouring pixels, and the same at each coarser scale."""

    def __init__(self, stiffness: Floats) -> None:
        self.strips = strips(stiffness.shape, halo=2)
        self._springs = across, down = between(stiffness)
        across[:, -1] = down[-1] = 0
        self._diagonal = across + down
        self._diagonal[:, 1:] += across[:, :-1]
        self._diagonal[1:] += down[:-1]
        self._coarser = _Grid(halve(stiffness)) if stiffness.size > 1 else None

    def add_flow(self, total: Floats, stretch: Floats, window: Region) -> Floats:
        """Add each spring's force to the pixels at its ends. This overwrites both arrays."""
        stretch *= self._springs[:, *window]
        line = total.reshape(-1)
        for forces, offset in zip(stretch.reshape(2, -1), (1, total.shape[1]), strict=True):
            line += forces
            line[offset:] -= forces[:-offset]
        return total

    def residual(self, plane: Floats, load: Floats, pull: Floats | float, window: Region) -> Floats:
        forces = pull * plane
        return self.add_flow(np.subtract(load, forces, out=forces), steps(plane), window)

    def cycle(self, load: Floats, pull: Floats) -> Floats:
        """Return about the plane that has no residual: one V-cycle, starting from 0."""
        if self._coarser is None:
            return load / pull
        coarse_load, coarse_pull = np.empty((2, *halved_shape(load.shape)), load.dtype)

        def descend(strip: Tile) -> tuple[Tile, Floats, Floats]:
            core, window, inside = strip
            step = _DAMPING / (self._diagonal[window] + pull[window])
            plane, halved = step * load[window], halved_region(core)
            rest = self.residual(plane, load[window], pull[window], window)
            coarse_load[halved] = _block_sums(rest[inside])
            coarse_pull[halved] = _block_sums(pull[core])
            return strip, plane, step

        def ascend(smoothed: tuple[Tile, Floats, Floats]) -> None:
            (core, window, inside), plane, step = smoothed
            plane += double(coarse[halved_region(window)], plane.shape)
            step *= self.residual(plane, load[window], pull[window], window)
            np.add(plane[inside], step[inside], out=result[core])

        smoothed = thread_map(descend, self.strips)
        coarse, result = self._coarser.cycle(coarse_load, coarse_pull), np.empty_like(load)
        thread_map(ascend, smoothed)
        return result


def _with_neighbours(operation: np.ufunc, plane: Floats, at_edge: float) -> Floats:
    """Apply ``operation(neighbour, pixel)``."""
    across, down = result = np.empty((2, *plane.shape), plane.dtype)
    line = plane.reshape(-1)  # One long row is quicker than many.
    operation(line[1:], line[:-1], out=across.reshape(-1)[:-1])
    operation(plane[1:], plane[:-1], out=down[:-1])
    across[:, -1] = down[-1] = at_edge
    return result


def _block_sums(plane: Floats) -> Floats:
    """Add up the 2×2 blocks of a plane. Those at the end of an odd side are smaller."""
    import cv2

    odd_rows, odd_columns = plane.shape[0] % 2, plane.shape[1] % 2
    if odd_rows or odd_columns:
        plane = cv2.copyMakeBorder(plane, 0, odd_rows, 0, odd_columns, cv2.BORDER_CONSTANT)
    return 4 * cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
