"""Exposure fusion by the activity of dense SIFT descriptors."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fusekit.filters import (
    Tile,
    first_greatest,
    from_planes,
    gaussian_gradient,
    halo_tiles,
    separable_filter,
    to_gray,
)
from fusekit.fuser import Fuser, Stack
from fusekit.image.arrays import Image, white_level
from fusekit.threads import thread_map
from fusekit.typing import Floats
from fusekit_classic.exposure.recursive_filter import smooth_along_edges

_SPACE_SIGMA, _RANGE_SIGMA = 100, 4
_FLOOR = 1e-25
_NO_GRADIENT = 1e-12  # Anything less is rounding noise, which must not pick the winner.
_RING = 2
# How much of the gradient at offsets -12 to 12 falls into the 2×2 cells of a 16-pixel descriptor.
_CELLS = np.array([0, 0, *range(1, 16, 2), *[16] * 7, 15, *range(15, 2, -2)]) / 16


@dataclass(frozen=True, kw_only=True)
class DsiftEf(Fuser):
    """Give each pixel to the well-exposed source with the most active SIFT descriptor.

    This is the authors' method for static scenes, where only the sum of a descriptor's entries
    counts. As in their code, the frame of the image is an edge, and descriptors are off-centre.
    A source that is black all over, on which that code fails, never wins.

    References
    ----------
    Y. Liu, Z. Wang, "Dense SIFT for ghost-free multi-exposure fusion", Journal of Visual
    Communication and Image Representation 31, 2015.
    """

    name: ClassVar[str] = "dsift_ef"
    title: ClassVar[str] = "DSIFT-EF"
    tasks: ClassVar[tuple[str, ...]] = ("exposure",)
    samples: ClassVar[None] = None

    def fuse(self, stack: Stack) -> Image:
        winners, shares = _winners_and_shares(stack)
        fused = np.zeros((stack.shape[3], *winners.shape), np.float32)
        total = np.zeros_like(shares)
        for index, source in enumerate(stack):
            # The filter keeps constants, and the floor spares it slow subnormal numbers.
            weight = shares * (winners == index) + _FLOOR
            smooth_along_edges(weight, source, _SPACE_SIGMA, _RANGE_SIGMA)
            total += weight
            for channel, plane in enumerate(fused):
                plane += weight * source[..., channel]
        fused /= total
        return from_planes(fused, stack.dtype)


def _winners_and_shares(stack: Stack) -> tuple[Image, Floats]:
    """Return the most active source at each pixel, and its share among the well-exposed ones."""
    shape, white = stack.shape[1:3], white_level(stack.dtype)
    winners, shares = np.empty(shape, np.uint16), np.empty(shape, np.float32)
    peaks = thread_map(_brightest_gray, stack)

    def decide(tile: Tile) -> None:
        grays = np.stack([to_gray(source[tile.window]) for source in stack])
        activities = [
            _activity(g / peak) if peak else g - 1 for g, peak in zip(grays, peaks, strict=True)
        ]
        winner = first_greatest(activities)
        exposed = ((grays > 0.1 * white) & (grays < 0.9 * white)) + _FLOOR
        share = np.take_along_axis(exposed, winner[None], axis=0)[0] / exposed.sum(axis=0)
        winners[tile.core], shares[tile.core] = winner[tile.inside], share[tile.inside]

    thread_map(decide, halo_tiles(shape, halo=_RING + len(_CELLS) // 2))
    return winners, shares


def _brightest_gray(source: Image) -> float:
    return max(float(to_gray(source[tile.core]).max()) for tile in halo_tiles(source.shape, halo=0))


def _activity(plane: Floats) -> Floats:
    """Sum the entries of each pixel's unnormalised descriptor."""
    across, down = gaussian_gradient(np.pad(plane, _RING), 1, _RING)
    energy = across * across + down * down
    # Eight orientations, in opposite pairs, each respond with magnitude * cos(angle)**9.
    projections = across, down, (across + down) / 2**0.5, (across - down) / 2**0.5
    responses = sum(np.abs(length) * _fourth_power(length * length) for length in projections)
    edges = np.zeros_like(energy)
    np.divide(responses, _fourth_power(energy), out=edges, where=energy > _NO_GRADIENT**2)
    return separable_filter(edges, _CELLS, _CELLS, "zero")[_RING:-_RING, _RING:-_RING]


def _fourth_power(values: Floats) -> Floats:
    return np.square(values * values)
