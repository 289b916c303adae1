"""Indices that weigh, window by window, the fused image's SSIM to each of two sources."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fusekit.filters import gaussian_taps
from fusekit.metric import metric
from fusekit.picture import Picture
from fusekit.typing import Floats

from ._gradients import prewitt
from ._tiles import window_mean
from ._windows import SNAP, STANDARD, Similarity, Window

_pair_index = partial(metric, better="higher", sources="pair", bounds=(-1, 1), min_side=11)

_PIELLA = Window(STANDARD.weights, floor=SNAP)
_BARE = Window(gaussian_taps(1.5, 3), floor=SNAP, stabilisers=(2e-16, 2e-16))


@_pair_index(title="Q_{W}", citation="Piella 2003")
def qw(fused: Picture, sources: Sequence[Picture]) -> float:
    """Piella's index, Q_W, which favours the source and the windows with more variance."""
    planes = [picture.pixels for picture in (fused, *sources)]
    weighted, weight = window_mean(_piella_totals, planes, _PIELLA.side)
    return weighted / weight


@_pair_index(title="Q_{W,MEFB}", citation="Zhang 2021")
def qw_mefb(fused: Picture, sources: Sequence[Picture]) -> float:
    """MEFB's form of qw, which scores Prewitt edge images in place of the images."""

    def totals(*cuts: Floats) -> tuple[float, float]:
        return _piella_totals(*(prewitt(cut).strength for cut in cuts))

    planes = [np.pad(picture.pixels, 1) for picture in (fused, *sources)]
    weighted, weight = window_mean(totals, planes, _PIELLA.side + 2)
    return weighted / weight


@_pair_index(title="Q_{Y}", citation="Yang 2008")
def qy(fused: Picture, sources: Sequence[Picture]) -> float:
    """Yang's index, Q_Y: SSIM to both sources where they agree, else to the closer one."""
    return fused.cached(_bare_indices, *sources).yang


@_pair_index(title="Q_{C}", citation="Cvejic 2005")
def qc(fused: Picture, sources: Sequence[Picture]) -> float:
    """Cvejic's index, Q_C, which favours the source that varies more with the fused image."""
    return fused.cached(_bare_indices, *sources).cvejic


@_pair_index(title="Q_{C,MEFB}", citation="Zhang 2021")
def qc_mefb(fused: Picture, sources: Sequence[Picture]) -> float:
    """MEFB's form of qc, which clips a window's score in place of its weight."""
    indices = fused.cached(_bare_indices, *sources)
    return indices.mefb / indices.counted_by_mefb


class _BareIndices(NamedTuple):
    """Means over the 7×7 windows, whose moments all three indices share."""

    yang: float
    cvejic: float
    mefb: float
    counted_by_mefb: float


def _bare_indices(*pictures: Picture) -> _BareIndices:
    def totals(*cuts: Floats) -> tuple[float, ...]:
        fused, a, b = map(_BARE.moments, cuts)
        to_a, to_b = _BARE.similarity(a, fused), _BARE.similarity(b, fused)
        blended = _blend(to_a, to_b, _share(a.variance, b.variance))
        agree = _BARE.similarity(a, b).ssim >= 0.75
        yang = np.where(agree, blended, np.maximum(to_a.ssim, to_b.ssim))
        return yang.sum(), *_cvejic_totals(to_a, to_b)

    return _BareIndices(*window_mean(totals, [each.pixels for each in pictures], _BARE.side))


def _cvejic_totals(to_a: Similarity, to_b: Similarity) -> tuple[float, float, float]:
    share = _share(to_a.covariance, to_b.covariance)
    clipped = share.clip(0, 1)
    scores = _blend(to_a, to_b, clipped)
    counted = abs(to_a.covariance + to_b.covariance) >= SNAP
    mefb_scores = np.where(share == clipped, scores, clipped)
    return scores.sum(), (mefb_scores * counted).sum(), counted.sum()


def _piella_totals(*cuts: Floats) -> tuple[float, float]:
    fused, a, b = map(_PIELLA.moments, cuts)
    to_a, to_b = _PIELLA.similarity(a, fused), _PIELLA.similarity(b, fused)
    weight = np.maximum(a.variance, b.variance)
    weight[weight == 0] = 0.5
    return (weight * _blend(to_a, to_b, _share(a.variance, b.variance))).sum(), weight.sum()


def _share(part: Floats, rest: Floats) -> Floats:
    whole = part + rest
    return np.where(abs(whole) < SNAP, 0.5, part / whole)


def _blend(to_a: Similarity, to_b: Similarity, share_of_a: Floats) -> Floats:
    return to_b.ssim + share_of_a * (to_a.ssim - to_b.ssim)
