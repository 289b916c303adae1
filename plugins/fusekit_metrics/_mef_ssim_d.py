"""MEF-SSIM for dynamic scenes, which judges still and moving patches apart."""

from collections.abc import Sequence
from itertools import combinations
from math import nan

import numpy as np

from fusekit.filters import Mask, Octagon, Tile, dilate, erode, matching_levels
from fusekit.metric import metric
from fusekit.picture import Picture
from fusekit.typing import Floats

from ._histograms import histogram
from ._mef_ssim import BOX, STABILISER, IdealPatches, Patches
from ._tiles import cut, tiles, window_counts, window_map
from ._windows import STANDARD

_SIDE, _AREA = BOX.side, BOX.side**2
_DISK = Octagon(radius=10, reach=14)
_LEAST_CORRELATION = 0.5
_LEAST_WEIGHT = 0.001


@metric(
    title="MEF-SSIM_{d}",
    better="higher",
    bounds=(-1, 1),
    min_side=11,
    citation="Fang 2020",
    prefers_gray=True,
)
def mef_ssim_d(fused: Picture, sources: Sequence[Picture]) -> float:
    """MEF-SSIM for dynamic scenes: the mean of a score for still and one for moving patches.

    Moving patches are compared with the one source that they resemble most. The two halves weigh
    the same whatever their areas, so use `mef_ssim` for still scenes. If no patch is still, the
    score is NaN. As in its paper, RGB is scored as gray under the "channels" rule.
    """
    still = sources[0].cached(_still_patches, *sources[1:])
    if not still.any():
        return nan
    score = _mean_similarity(fused, sources, still, anchor=None)
    if still.all():
        return score
    moving = ~still
    anchored = (_mean_similarity(fused, sources, moving, anchor) for anchor in range(len(sources)))
    return (score + max(anchored)) / 2


def _still_patches(*sources: Picture) -> Mask:
    """Mark the patches whose structure is the same in every pair of sources."""

    def agree(*cuts: Floats) -> Mask:
        patches = Patches(cuts)
        covariance, deviations = patches.product(0, 1) / _AREA, patches.lengths.prod(0) / _AREA
        return (covariance + STABILISER) / (deviations + STABILISER) >= _LEAST_CORRELATION

    still = np.ones(window_counts(sources[0].pixels, _SIDE), bool)
    for pair in combinations([source.pixels for source in sources], 2):
        still &= dilate(erode(window_map(agree, pair, _SIDE, dtype=bool), _DISK), _DISK)
    return still


def _mean_similarity(
    fused: Picture, sources: Sequence[Picture], chosen: Mask, anchor: int | None
) -> float:
    total = 0.0
    for tile in tiles(fused.pixels, _SIDE):
        if (here := chosen[tile.core]).any():
            ideal = sources[0].cached(_ideal_patches, tile, anchor, *sources[1:])
            actual = STANDARD.moments(cut(fused.pixels, tile))
            total += ideal.similarity(actual, _cuts(sources, tile, anchor))[here].sum()
    return total / np.count_nonzero(chosen)


def _cuts(sources: Sequence[Picture], tile: Tile, anchor: int | None) -> list[Floats]:
    """Cut the sources or, given an anchor, that source in the exposure of each."""
    if anchor is None:
        return [cut(source.pixels, tile) for source in sources]
    levels = sources[anchor].pixels[tile.window]
    return [sources[anchor].cached(_tones_of, source).take(levels) for source in sources]


def _tones_of(picture: Picture, model: Picture) -> Floats:
    return matching_levels(picture.cached(histogram), model.cached(histogram)).astype(np.float64)


def _ideal_patches(
    first: Picture, tile: Tile, anchor: int | None, *others: Picture
) -> IdealPatches:
    sources = (first, *others)
    real = Patches(_cuts(sources, tile, None))
    strengths = np.square(np.square(real.contrasts))
    if anchor is None:
        return real.blend((strengths + _LEAST_WEIGHT) / real.contrasts)
    strengths[np.arange(len(sources)) != anchor] = 0
    weights = (strengths + _LEAST_WEIGHT) / real.contrasts
    latent = Patches(_cuts(sources, tile, anchor))
    # The authors' code takes the source's mean from a latent patch, and not the patch's own.
    return latent.blend(weights, offset=(weights * (latent.sums - real.sums)).sum(0) / _AREA)
