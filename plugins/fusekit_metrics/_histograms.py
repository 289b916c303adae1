"""Histograms of gray levels, from which every metric that ignores position is computed."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fusekit.picture import Picture
from fusekit.typing import Plane

Integers: TypeAlias = NDArray[np.int64]

LEVELS = np.arange(256)


class Pairs(NamedTuple):
    """The occupied cells of a joint histogram: the level in each image, and how often they meet."""

    first: Integers
    second: Integers
    counts: Integers


def histogram(picture: Picture) -> Integers:
    from ._histogram_kernels import count_levels

    counts = np.zeros((4, len(LEVELS)), np.int64)
    count_levels(picture.pixels.ravel(), counts)
    return counts.sum(axis=0)


def shares(picture: Picture) -> NDArray[np.float64]:
    """Return the share of the pixels that has each level."""
    return picture.cached(histogram) / picture.pixels.size


def joint_histogram(first: Picture, second: Picture) -> Pairs:
    return pairs_of(first.pixels, second.pixels, len(LEVELS))


def pairs_of(first: Plane, second: Plane, levels: int) -> Pairs:
    """Count the pairs in two unsigned planes of one size, whose values are below `levels`."""
    from ._histogram_kernels import count_pairs

    counts = np.zeros((levels, levels), np.int64)
    count_pairs(first.ravel(), second.ravel(), counts)
    occupied = np.flatnonzero(counts > 0)
    rows = occupied // levels
    return Pairs(rows, occupied - rows * levels, counts.take(occupied))


def entropy(counts: Integers) -> np.float64:
    """Return the Shannon entropy of a histogram, in bits."""
    share = counts[counts > 0] / counts.sum()
    return abs((share * np.log2(share)).sum())


def stretched_levels(picture: Picture) -> Integers:
    """Return what each level becomes when the picture is stretched to span 0..255."""
    low, high = np.flatnonzero(picture.cached(histogram))[[0, -1]]
    span = max(high - low, 1)
    return (510 * (LEVELS.clip(low, high) - low) + span) // (2 * span)


def stretched(picture: Picture) -> Plane:
    return stretched_levels(picture).astype(np.uint8)[picture.pixels]
