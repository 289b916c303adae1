"""Metrics of how much fine detail an image has."""

from collections.abc import Sequence
from functools import partial, reduce
from math import inf
from typing import NamedTuple

import numpy as np

from fusekit.metric import metric
from fusekit.picture import Picture
from fusekit.spans import bands
from fusekit.typing import Floats

from ._gradients import sobel
from ._tiles import window_mean

_detail_metric = partial(metric, better="higher", sources="none", bounds=(0, inf), min_side=2)

_BYTES_PER_BAND = 1 << 18
# The two ends of every pair of neighbours, in each direction.
_HORIZONTAL = np.s_[:, 1:], np.s_[:, :-1]
_VERTICAL = np.s_[1:, :], np.s_[:-1, :]
_FALLING = np.s_[1:, 1:], np.s_[:-1, :-1]
_RISING = np.s_[1:, :-1], np.s_[:-1, 1:]


@_detail_metric(title="SF", citation="Eskicioglu 1995")
def sf(fused: Picture, sources: Sequence[Picture]) -> float:
    """Spatial frequency: the root mean square step between neighbours."""
    return np.sqrt(fused.cached(_straight_energy) / fused.pixels.size)


@metric(title="Q_{SF}", better="zero", bounds=(-1, inf), min_side=2, citation="Zheng 2007")
def qsf(fused: Picture, sources: Sequence[Picture]) -> float:
    """Relative error of the spatial frequency, against the largest steps of any source.

    Below 0, detail was lost. Above 0, detail or noise was added.
    """

    def energy(first: Picture, *others: Picture) -> np.float64:
        diagonal = first.cached(_diagonal_energy, *others)
        return first.cached(_straight_energy, *others) + diagonal / np.sqrt(2)

    return np.sqrt(energy(fused) / energy(*sources)) - 1


@_detail_metric(title="AG", citation="Zhang 2021")
def ag(fused: Picture, sources: Sequence[Picture]) -> float:
    """Average gradient, from forward differences."""
    return fused.cached(_mean_steps).euclidean / np.sqrt(2)


@_detail_metric(title="AG_{MEFB}", citation="Zhang 2021")
def ag_mefb(fused: Picture, sources: Sequence[Picture]) -> float:
    """MEFB's form of ag, from central differences."""

    def total(cut: Floats) -> float:
        dx, dy = cut[1:-1, 2:] - cut[1:-1, :-2], cut[2:, 1:-1] - cut[:-2, 1:-1]
        return np.sqrt(dx**2 + dy**2).sum() / np.sqrt(8)

    # Continuing the slope past the border makes the differences there one-sided.
    extended = np.pad(fused.pixels.astype(np.int16), 1, "reflect", reflect_type="odd")
    rows, columns = fused.pixels.shape
    return window_mean(total, [extended], 3) * rows * columns / ((rows - 1) * (columns - 1))


@_detail_metric(title="AG_{MFFW}", citation="Xu 2020")
def ag_mffw(fused: Picture, sources: Sequence[Picture]) -> float:
    """MFFW's form of ag: on another scale, and counting a step to black at the border."""
    return fused.cached(_black_bordered).cached(_mean_steps).euclidean / 4


@_detail_metric(title="GLD", citation="Xu 2020")
def gld(fused: Picture, sources: Sequence[Picture]) -> float:
    """Gray level difference: the mean absolute step to the right plus that downwards."""
    return fused.cached(_mean_steps).city_block


@_detail_metric(title="GLD_{MFFW}", citation="Xu 2020")
def gld_mffw(fused: Picture, sources: Sequence[Picture]) -> float:
    """MFFW's form of gld, counting a step to black at the border."""
    return fused.cached(_black_bordered).cached(_mean_steps).city_block


@_detail_metric(title="EI", citation="Zhang 2021")
def ei(fused: Picture, sources: Sequence[Picture]) -> float:
    """Edge intensity: the mean strength of the Sobel gradient."""
    return window_mean(lambda cut: sobel(cut).strength.sum(), [np.pad(fused.pixels, 1, "edge")], 3)


class _Steps(NamedTuple):
    euclidean: float
    city_block: float


def _mean_steps(picture: Picture) -> _Steps:
    from ._gradient_kernels import sum_forward_steps

    count = picture.pixels[1:, 1:].size
    return _Steps(*(total / count for total in sum_forward_steps(picture.pixels)))


def _black_bordered(picture: Picture) -> Picture:
    return picture.derive(np.pad(picture.pixels, (0, 1)))


def _straight_energy(*pictures: Picture) -> float:
    return _energy(pictures, *_HORIZONTAL) + _energy(pictures, *_VERTICAL)


def _diagonal_energy(*pictures: Picture) -> float:
    return _energy(pictures, *_FALLING) + _energy(pictures, *_RISING)


def _energy(pictures: Sequence[Picture], near: tuple[slice, ...], far: tuple[slice, ...]) -> float:
    """Sum the squares of the largest step that any picture has between each pair of neighbours."""
    ends = [(picture.pixels[near], picture.pixels[far]) for picture in pictures]
    total = 0
    for band in bands(ends[0][0].shape, _BYTES_PER_BAND):
        steps = (np.maximum(a[band], b[band]) - np.minimum(a[band], b[band]) for a, b in ends)
        total += int(np.square(reduce(np.maximum, steps), dtype=np.uint16).sum(dtype=np.uint64))
    return total
