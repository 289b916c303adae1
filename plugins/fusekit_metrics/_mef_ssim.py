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
from ._windows import STANDARD, Moments, Window

_SIDE = STANDARD.side
BOX = Window(np.ones(_SIDE))
EXPONENTS = SCALE_WEIGHTS[:3] / SCALE_WEIGHTS[:3].sum()
STABILISER = STANDARD.stabilisers[1]
EPSILON = 2.0**-52
LEAST_CONTRAST = 0.001
HIGHEST_POWER = 10
# A blend of unit patches whose squared length is below this has cancelled, up to rounding.
CANCELLED = 1e-15
_MOST_SOURCES_IN_PAIRS = 12


class IdealPatches(NamedTuple):
    """A blend of the sources' patches, with its moments under the Gaussian window."""

    weights: Floats  # One map for each source.
    mean: Floats  # Of the weighted sum of the sources' patches, means included.
    variance: Floats

    def similarity(self, fused: Moments, cuts: Sequence[Floats]) -> Floats:
        """Score each patch of the fused image, given the cuts that were blended."""
        covariance = -self.mean * fused.mean
        for weight, pixels in zip(self.weights, cuts, strict=True):
            covariance += weight * STANDARD.blur(pixels * fused.pixels)
        return (2 * covariance + STABILISER) / (self.variance + fused.variance + STABILISER)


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


class Patches:
    """The 11×11 patches of the same cut of several images, each less its mean."""

    def __init__(self, cuts: Sequence[Floats]) -> None:
        self.cuts = cuts
        self.sums = np.array([BOX.blur(pixels) for pixels in cuts])
        self._squares = np.array(list(map(_patch_product, cuts, cuts, self.sums, self.sums)))
        self.lengths = np.sqrt(self._squares)
        self.contrasts = self.lengths + LEAST_CONTRAST

    def product(self, j: int, k: int) -> Floats:
        """Return the dot products of the patches of two of the images."""
        if j == k:
            return self._squares[j]
        return _patch_product(self.cuts[j], self.cuts[k], self.sums[j], self.sums[k])

    def blend(self, weights: Floats, offset: Floats | float = 0) -> IdealPatches:
        """Add up the weighted patches and an offset, and give that the highest of the contrasts."""
        is_long = len(self.cuts) > _MOST_SOURCES_IN_PAIRS
        # A flat patch adds nothing, and a weight on it would only magnify rounding noise.
        weights = weights * (self.lengths > 0)
        if is_long:
            means = (weights * self.sums).sum(axis=0) / _SIDE**2
            square = _blend_squares(self.cuts, weights, means, BOX)
        else:
            square = _quadratic_form(weights, self.product)
        cancelled = square <= CANCELLED * (weights * self.lengths).sum(axis=0) ** 2
        length = np.sqrt(square + (_SIDE * offset) ** 2)
        weights *= np.where(cancelled, 0, self.contrasts.max(axis=0) / length)

        moments = [STANDARD.moments(pixels) for pixels in self.cuts]
        mean = np.einsum("kij,kij->ij", weights, [each.mean for each in moments])
        if is_long:
            return IdealPatches(weights, mean, _blend_squares(self.cuts, weights, mean, STANDARD))
        variance = _quadratic_form(
            weights, lambda j, k: STANDARD.covariance(moments[j], moments[k])
        )
        return IdealPatches(weights, mean, variance)


def _score_scale(fused: Picture, *sources: Picture) -> float:
    total = 0.0
    for tile in tiles(fused.pixels, _SIDE):
        ideal = sources[0].cached(_ideal_patches, tile, *sources[1:])
        actual = STANDARD.moments(cut(fused.pixels, tile))
        total += ideal.similarity(actual, [cut(source.pixels, tile) for source in sources]).sum()
    return total / np.prod(window_counts(fused.pixels, _SIDE))


def _ideal_patches(first: Picture, tile: Tile, *others: Picture) -> IdealPatches:
    """Favour the source with most contrast, the more so the better the sources agree."""
    patches = Patches([cut(source.pixels, tile) for source in (first, *others)])
    joint, joint_sum = np.sum(patches.cuts, axis=0), patches.sums.sum(axis=0)
    joint_length = np.sqrt(_patch_product(joint, joint, joint_sum, joint_sum))
    agreement = (joint_length + EPSILON) / (patches.lengths.sum(axis=0) + EPSILON)
    power = np.tan(np.pi / 2 * agreement.clip(max=1 - EPSILON)).clip(max=HIGHEST_POWER)

    weights = np.exp(power * np.log(patches.contrasts / _SIDE)) + EPSILON
    return patches.blend(weights / (weights.sum(axis=0) * patches.contrasts))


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
