"""Metrics from information theory."""

from collections.abc import Sequence
from itertools import combinations
from math import inf

import numpy as np

from fusekit.metric import metric
from fusekit.picture import Picture

from ._histograms import entropy, histogram, joint_histogram, shares, stretched_levels

_TSALLIS_ORDER = 1.85
_LIU_TSALLIS_ORDER = 0.43137


@metric(title="EN", better="higher", sources="none", bounds=(0, 8), citation="Shannon 1948")
def en(fused: Picture, sources: Sequence[Picture]) -> float:
    """Entropy of the gray levels, in bits."""
    return _entropy(fused)


@metric(title="CE", better="lower", citation="Zhang 2021")
def ce(fused: Picture, sources: Sequence[Picture]) -> float:
    """Cross entropy: mean divergence of the fused histogram from each source's, in bits.

    Levels that either image lacks are skipped, so the score can be negative.
    """

    def divergence(source: Picture) -> float:
        p, q = shares(source), shares(fused)
        return np.sum(p * np.log2(p / q), where=(p > 0) & (q > 0))

    return sum(map(divergence, sources)) / len(sources)


@metric(title="MI", better="higher", bounds=(0, inf), citation="Qu 2002")
def mi(fused: Picture, sources: Sequence[Picture]) -> float:
    """Mutual information with each source, summed, in bits.

    Code that uses the natural logarithm reports `mi_vifb`, which is ``ln 2`` times this value.
    """
    return sum(fused.cached(_mutual_information, source) for source in sources)


@metric(title="MI_{VIFB}", better="higher", sources="pair", bounds=(0, inf), citation="Zhang 2020")
def mi_vifb(fused: Picture, sources: Sequence[Picture]) -> float:
    """VIFB's form of mi, in nats. CDDFuse's MI is this too."""
    return mi.metric.formula(fused, sources) * np.log(2)


@metric(title="Q_{MI}", better="higher", bounds=(0, inf), citation="Hossny 2008")
def nmi(fused: Picture, sources: Sequence[Picture]) -> float:
    """Normalised mutual information, Q_MI.

    Each source adds at most 1, so a pair scores from 0 to 2.
    """
    return sum(
        2 * fused.cached(_mutual_information, source) / (_entropy(fused) + _entropy(source))
        for source in sources
    )


@metric(title="Q_{NCIE}", better="higher", bounds=(0, 1), citation="Wang 2005")
def ncie(fused: Picture, sources: Sequence[Picture]) -> float:
    """Nonlinear correlation information entropy, Q_NCIE.

    Pixels are binned by gray level, as in Liu's toolbox, and not by rank.
    """
    pictures = [fused, *sources]
    correlations = np.eye(len(pictures))
    for (row, first), (column, second) in combinations(enumerate(pictures), 2):
        correlations[row, column] = first.cached(_mutual_information, second) / 8
    spectrum = np.linalg.eigvalsh(correlations, UPLO="U") / len(pictures)
    return 1 + np.sum(spectrum * np.log2(spectrum), where=spectrum > 0) / 8


@metric(title="TE", better="higher", bounds=(0, inf), citation="Cvejic 2006")
def te(fused: Picture, sources: Sequence[Picture]) -> float:
    """Tsallis mutual information of order 1.85 with each source, summed."""

    def information(source: Picture) -> float:
        pairs = fused.cached(joint_histogram, source)
        independent = shares(fused)[pairs.first] * shares(source)[pairs.second]
        return _tsallis_divergence(pairs.counts / fused.pixels.size, independent, _TSALLIS_ORDER)

    return sum(map(information, sources))


@metric(title="TE_{MEFB}", better="higher", sources="pair", citation="Zhang 2021")
def te_mefb(fused: Picture, sources: Sequence[Picture]) -> float:
    """MEFB's form of te, with the two marginals exchanged."""
    return sum(_exchanged_tsallis(fused, source, _TSALLIS_ORDER) for source in sources)


@metric(title="TE_{Liu}", better="higher", sources="pair", citation="Liu 2012")
def te_liu(fused: Picture, sources: Sequence[Picture]) -> float:
    """Liu's form of te: marginals exchanged, order 0.43137, and normalised."""
    a, b = sources
    order = _LIU_TSALLIS_ORDER
    transferred = _exchanged_tsallis(fused, a, order) + _exchanged_tsallis(fused, b, order)
    redundant = a.cached(_exchanged_tsallis, b, order)
    return transferred / (_entropy(a) ** order + _entropy(b) ** order + redundant)


def _entropy(picture: Picture) -> np.float64:
    return entropy(picture.cached(histogram))


def _mutual_information(first: Picture, second: Picture) -> np.float64:
    joint = entropy(first.cached(joint_histogram, second).counts)
    return _entropy(first) + _entropy(second) - joint


def _tsallis_divergence(p: np.ndarray, q: np.ndarray, order: float) -> np.float64:
    return (1 - np.sum(p * (p / q) ** (order - 1), where=q > 0)) / (1 - order)


def _exchanged_tsallis(first: Picture, second: Picture, order: float) -> np.float64:
    """Look up each image's stretched levels in the other's histogram, as the toolkits do."""
    pairs = first.cached(joint_histogram, second)
    first_levels, second_levels = stretched_levels(first), stretched_levels(second)
    first_shares = np.bincount(first_levels, shares(first), minlength=256)
    second_shares = np.bincount(second_levels, shares(second), minlength=256)
    exchanged = second_shares[first_levels[pairs.first]] * first_shares[second_levels[pairs.second]]
    return _tsallis_divergence(pairs.counts / first.pixels.size, exchanged, order)
