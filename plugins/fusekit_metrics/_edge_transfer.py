"""Metrics of how well the sources' edges, in strength and direction, reach the fused image."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from fusekit.metric import metric
from fusekit.picture import Picture
from fusekit.typing import Floats

from ._gradients import sobel
from ._tiles import window_mean

# What Liu's toolbox puts in place of a zero.
_LIU_ZERO = 1e-5


class _Edges(NamedTuple):
    strength: Floats
    angle: Floats


class _Perception(NamedTuple):
    """How a metric judges an edge. Each curve is the steepness and the midpoint of a sigmoid."""

    strength_curve: tuple[float, float]
    angle_curve: tuple[float, float]
    wraps: bool  # Whether angles of +90° and −90° are one direction.

    def kept(self, source: _Edges, fused: _Edges) -> Floats:
        """Return, from 0 to 1, how well the edge at each pixel was kept."""
        from ._gradient_kernels import compare_edges

        terms = np.empty((2, *fused.strength.shape))
        compare_edges(source[:], fused[:], *self, terms)
        np.exp(terms, out=terms)
        terms += 1
        return 1 / (terms[0] * terms[1])


XYDEAS = _Perception((15.0, 0.5), (22.0, 0.8), wraps=False)
XYDEAS_GAIN = 0.9994 * 0.9879
_LIU = _Perception((10.0, 0.5), (20.0, 0.75), wraps=True)
_KUMAR = _Perception((19.0, 0.5), (22.0, 0.5), wraps=True)


@metric(
    title="Q^{AB/F}",
    better="higher",
    bounds=(0, 1),
    min_side=3,
    citation="Xydeas and Petrović 2000",
)
def qabf(fused: Picture, sources: Sequence[Picture]) -> float:
    """Edge preservation, Q^AB/F: the share of the sources' edge strength that was kept.

    Identical images score about 0.9748, where the published sigmoids level off.
    """

    def totals(*cuts: Floats) -> Floats:
        result, *originals = map(_xydeas_edges, cuts)
        kept = sum((edges.strength * XYDEAS.kept(edges, result)).sum() for edges in originals)
        return np.array([kept, sum(edges.strength.sum() for edges in originals)])

    kept, present = window_mean(totals, [np.pad(each.pixels, 1) for each in (fused, *sources)], 3)
    return XYDEAS_GAIN * kept / present


@metric(title="Q_{G}", better="higher", bounds=(0, 1), min_side=3, citation="Liu 2012")
def qg(fused: Picture, sources: Sequence[Picture]) -> float:
    """Edge preservation with the constants of Liu's toolbox, Q_G."""
    kept, present, _ = fused.cached(_liu_means, *sources)
    return kept / present


@metric(
    title="Q_{G,Liu}",
    better="higher",
    sources="pair",
    bounds=(0, 1),
    min_side=3,
    citation="Liu 2012",
)
def qg_liu(fused: Picture, sources: Sequence[Picture]) -> float:
    """Liu's form of qg, in which a flat pixel counts as much as an edge."""
    _, _, share_kept = fused.cached(_liu_means, *sources)
    return share_kept


@metric(
    title="N^{AB/F}",
    better="lower",
    bounds=(0, 1),
    min_side=3,
    citation="Petrović 2005; Kumar 2013",
)
def nabf(fused: Picture, sources: Sequence[Picture]) -> float:
    """Fusion artefacts, N^AB/F: edges lost where the fused gradient exceeds every source's."""

    def totals(*cuts: Floats) -> tuple[float, float]:
        result, *originals = map(_kumar_edges, cuts)
        added = result.strength > reduce(np.maximum, (edges.strength for edges in originals))
        lost = present = 0.0
        for edges in originals:
            weight = np.where(edges.strength >= 2, edges.strength * np.sqrt(edges.strength), 0.001)
            kept = np.sqrt(0.9999 * 0.9995 * _KUMAR.kept(edges, result))
            lost += (added * (1 - kept) * weight).sum()
            present += weight.sum()
        return lost, present

    mirrored = [np.pad(each.pixels, 1, "reflect") for each in (fused, *sources)]
    lost, present = window_mean(totals, mirrored, 3)
    return lost / present


def _liu_means(*pictures: Picture) -> Floats:
    """Return the mean strength that was kept, that was present, and the mean of their ratio."""

    def totals(*cuts: Floats) -> tuple[float, float, float]:
        result, *originals = map(_liu_edges, cuts)
        kept = np.sum([edges.strength * _LIU.kept(edges, result) for edges in originals], axis=0)
        present = np.sum([edges.strength for edges in originals], axis=0)
        return kept.sum(), present.sum(), (kept / present).sum()

    return window_mean(totals, [np.pad(picture.pixels, 1) for picture in pictures], 3)


def _xydeas_edges(cut: Floats) -> _Edges:
    dx, dy, strength = sobel(cut)
    slope = dy / dx
    # The paper's y axis points up, so its +90° for a vertical gradient is −90° here.
    np.putmask(slope, dx == 0, -np.inf)
    return _Edges(strength, np.arctan(slope, out=slope))


def _liu_edges(cut: Floats) -> _Edges:
    dx, dy, strength = sobel(cut)
    return _Edges(np.maximum(strength, _LIU_ZERO), np.arctan(dy / (dx + _LIU_ZERO * (dx == 0))))


def _kumar_edges(cut: Floats) -> _Edges:
    dx, dy, strength = sobel(cut)
    return _Edges(strength / 8, np.arctan(dx / (dy + (strength == 0))))
