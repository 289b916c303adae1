"""Structural similarity to each source, at one scale and at five."""

from collections.abc import Iterator, Sequence

import numpy as np

from fusekit.filters import halve
from fusekit.metric import metric
from fusekit.picture import Picture
from fusekit.typing import Floats

from ._tiles import window_mean
from ._windows import STANDARD

SCALE_WEIGHTS = np.array([0.0448, 0.2856, 0.3001, 0.2363, 0.1333])


@metric(title="SSIM", better="higher", bounds=(-1, 1), min_side=11, citation="Wang 2004")
def ssim(fused: Picture, sources: Sequence[Picture]) -> float:
    """Mean structural similarity to the sources.

    The window is an 11×11 Gaussian with σ = 1.5, and the images are not downsampled first.
    """
    similarity, _ = fused.cached(_mean_similarities, *sources)
    return similarity.mean()


@metric(
    title="SSIM_{VIFB}",
    better="higher",
    sources="pair",
    bounds=(-2, 2),
    min_side=11,
    citation="Zhang 2020",
)
def ssim_vifb(fused: Picture, sources: Sequence[Picture]) -> float:
    """VIFB's form of ssim: the sum over the two sources, in place of their mean."""
    return 2 * ssim.metric.formula(fused, sources)


@metric(
    title="SSIM_{GT}",
    better="higher",
    sources="truth",
    bounds=(-1, 1),
    min_side=11,
    keeps_depth=True,
    citation="Wang 2004",
)
def gt_ssim(fused: Picture, sources: Sequence[Picture]) -> float:
    """Structural similarity to the ground truth."""
    return ssim.metric.formula(fused, sources)


@metric(title="MS-SSIM", better="higher", bounds=(0, 1), min_side=176, citation="Wang 2003")
def ms_ssim(fused: Picture, sources: Sequence[Picture]) -> float:
    """Mean multi-scale structural similarity to the sources.

    Some fusion toolkits print `mef_ssim` under this name.
    """
    levels = pyramid([fused, *sources], len(SCALE_WEIGHTS))
    *finer, coarsest = (first.cached(_mean_similarities, *others) for first, *others in levels)
    terms = np.column_stack([*(structure for _, structure in finer), coarsest[0]])
    return np.prod(terms.clip(min=0) ** SCALE_WEIGHTS, axis=1).mean()


def pyramid(pictures: Sequence[Picture], levels: int) -> Iterator[Sequence[Picture]]:
    """Yield the pictures at full size, then at half that size, and so on."""
    yield pictures
    for _ in range(levels - 1):
        pictures = [picture.cached(_halved) for picture in pictures]
        yield pictures


def _halved(picture: Picture) -> Picture:
    # Single precision is exact here: each halving adds two bits to the first eight.
    return picture.derive(halve(picture.pixels))


def _mean_similarities(*pictures: Picture) -> Floats:
    """Return the first picture's SSIM to each other one, in a row with luminance, then without."""

    def totals(*cuts: Floats) -> list[tuple[float, float]]:
        first = STANDARD.moments(cuts[0])
        maps = (STANDARD.similarity(first, STANDARD.moments(cut)) for cut in cuts[1:])
        return [(each.ssim.sum(), each.structure.sum()) for each in maps]

    return window_mean(totals, [picture.pixels for picture in pictures], STANDARD.side).T
