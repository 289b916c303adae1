"""MEF-SSIM: similarity to the patch that an ideal fusion of the exposures would have.

The ideal patch is a weighted sum of the sources' patches, each less its mean. So its length, its
variance and its covariance with the fused image all follow from those weights and from local
moments. That takes a term for each pair of sources, so for a long stack the patches are built.
"""

from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from fusekit.filters import Tile
from fusekit.metric import metric
from fusekit.picture import Picture
from fusekit.typing import Floats

from ._similarity import SCALE_WEIGHTS, pyramid
from ._tiles import cut, tiles, window_counts
from ._windows import STANDARD, Window

_SIDE = STANDARD.side
BOX = Window(np.ones(_SIDE))
EXPONENTS = SCALE_WEIGHTS[:3] / SCALE_WEIGHTS[:3].sum()
EPSILON = 2.0**-52
LEAST_CONTRAST = 0.001
HIGHEST_POWER = 10
# A blend of unit patches whose squared length is below this has cancelled, up to rounding.
CANCELLED = 1e-15
_MOST_SOURCES_IN_PAIRS = 12


class _IdealPatches(NamedTuple):
    weights: Floats  # One map for each source.
    mean: Floats  # Of the weighted sum of the sources' patches, means included.
    variance: Floats


@metric(
    title="MEF-SSIM",
    better="higher",
    bounds=(0, 1),
    min_side=44,
    citation="Ma 2015",
    prefers_gray=True,
)
def mef_ssim(fused: Picture, sources: Sequence[Picture]) -> float:
    """Structural similarity for exposure fusion, MEF-SSIM, at three scales.

    As in its paper, RGB is scored as gray under the "channels" rule.
    """
    scores = [_score_scale(*level) for level in pyramid([fused, *sources], len(EXPONENTS))]
    return np.prod(np.clip(scores, 0, None) ** EXPONENTS)


def _score_scale(fused: Picture, *sources: Picture) -> float:
    stabiliser = STANDARD.stabilisers[1]
    total = 0.0
    for tile in tiles(fused.pixels, _SIDE):
        ideal = sources[0].cached(_ideal_patches, tile, *sources[1:])
        actual = STANDARD.moments(cut(fused.pixels, tile))
        covariance = -ideal.mean * actual.mean
        for weight, source in zip(ideal.weights, sources, strict=True):
            covariance += weight * STANDARD.blur(cut(source.pixels, tile) * actual.pixels)
        variance = ideal.variance + actual.variance
        total += ((2 * covariance + stabiliser) / (variance + stabiliser)).sum()
    return total / np.prod(window_counts(fused.pixels, _SIDE))


def _ideal_patches(first: Picture, tile: Tile, *others: Picture) -> _IdealPatches:
    cuts = [cut(source.pixels, tile) for source in (first, *others)]
    weights = _ideal_weights(cuts)
    moments = [STANDARD.moments(pixels) for pixels in cuts]
    mean = np.einsum("kij,kij->ij", weights, [each.mean for each in moments])
    if len(cuts) > _MOST_SOURCES_IN_PAIRS:
        return _IdealPatches(weights, mean, _blend_squares(cuts, weights, mean, STANDARD))
    variance = _quadratic_form(weights, lambda j, k: STANDARD.covariance(moments[j], moments[k]))
    return _IdealPatches(weights, mean, variance)


def _ideal_weights(cuts: Sequence[Floats]) -> Floats:
    """Favour the source with most contrast, the more so the better the sources agree."""
    sums = [BOX.blur(pixels) for pixels in cuts]
    squares = np.array([_patch_product(x, x, s, s) for x, s in zip(cuts, sums, strict=True)])
    lengths = np.sqrt(squares)
    contrasts = lengths + LEAST_CONTRAST

    joint, joint_sum = np.sum(cuts, axis=0), np.sum(sums, axis=0)
    joint_length = np.sqrt(_patch_product(joint, joint, joint_sum, joint_sum))
    agreement = (joint_length + EPSILON) / (lengths.sum(axis=0) + EPSILON)
    power = np.tan(np.pi / 2 * agreement.clip(max=1 - EPSILON)).clip(max=HIGHEST_POWER)

    weights = np.exp(power * np.log(contrasts / _SIDE)) + EPSILON
    # A flat patch adds nothing, and a weight on it would only magnify rounding noise.
    weights *= (lengths > 0) / (weights.sum(axis=0) * contrasts)

    def product(j: int, k: int) -> Floats:
        return squares[j] if j == k else _patch_product(cuts[j], cuts[k], sums[j], sums[k])

    if len(cuts) > _MOST_SOURCES_IN_PAIRS:
        square = _blend_squares(cuts, weights, (weights * sums).sum(axis=0) / _SIDE**2, BOX)
    else:
        square = _quadratic_form(weights, product)
    cancelled = square <= CANCELLED * (weights * lengths).sum(axis=0) ** 2
    return weights * np.where(cancelled, 0, contrasts.max(axis=0) / np.sqrt(square))


def _patch_product(x: Floats, y: Floats, x_sum: Floats, y_sum: Floats) -> Floats:
    """Return the dot products of two images' patches, each less its mean. Flat ones give 0."""
    return (_SIDE**2 * BOX.blur(x * y) - x_sum * y_sum) / _SIDE**2


def _blend_squares(cuts: Sequence[Floats], weights: Floats, mean: Floats, window: Window) -> Floats:
    from ._mef_ssim_kernels import add_blend_squares

    squares = np.zeros_like(mean)
    add_blend_squares(np.array(cuts), weights, mean, window.weights, squares)
    return squares


def _quadratic_form(weights: Floats, entry: Callable[[int, int], Floats]) -> Floats:
    """Sum ``weights[j] * weights[k] * entry(j, k)`` over all j and k, for a symmetric `entry`."""
    total = np.zeros_like(weights[0])
    for j, k in combinations_with_replacement(range(len(weights)), 2):
        term = weights[j] * weights[k] * entry(j, k)
        total += term if j == k else 2 * term
    return total
