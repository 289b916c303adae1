"""MEF-SSIM: similarity to the patch that an ideal fusion of the exposures would have.

As in the exact metric, no patch is built: the ideal one's moments follow from its weights and from
the moments of each pair of sources.
"""

from collections.abc import Sequence
from math import pi

import torch
from torch import Tensor

from fusekit_metrics._mef_ssim import (
    BOX,
    CANCELLED,
    EPSILON,
    EXPONENTS,
    HIGHEST_POWER,
    LEAST_CONTRAST,
)
from fusekit_metrics._windows import STANDARD

from ._batches import levels, score_planes
from ._similarity import combine_scales, halved
from ._windows import blur, taps_of

_GAUSSIAN, _BOX = taps_of(STANDARD), taps_of(BOX)
_SIDE = BOX.side
_STABILISER = STANDARD.stabilisers[1]
_EXPONENTS = tuple(EXPONENTS.tolist())
# A smaller squared length is rounding noise. An 8-bit patch has 0 or over 0.003, at every scale.
_FLAT = 1e-6


def mef_ssim(fused: Tensor, sources: Sequence[Tensor]) -> Tensor:
    """Return each image's MEF-SSIM, at three scales, to two or more exposures.

    RGB is scored as gray. That is rounded to 8 bits, and has the gradient of the unrounded gray.
    """
    return score_planes("mef_ssim", _mef_ssim, fused, sources)


def _mef_ssim(fused: Tensor, sources: Tensor) -> Tensor:
    fused, sources = levels(fused).double(), levels(sources).double()
    scores = [_score_scale(fused, sources)]
    for _ in _EXPONENTS[1:]:
        fused, sources = halved(fused), halved(sources)
        scores.append(_score_scale(fused, sources))
    return combine_scales(scores, _EXPONENTS)


def _score_scale(fused: Tensor, sources: Tensor) -> Tensor:
    weights = _ideal_weights(sources)
    means, fused_mean = blur(sources, _GAUSSIAN), blur(fused, _GAUSSIAN)
    covariances = blur(sources * fused, _GAUSSIAN) - means * fused_mean
    covariance = (weights * covariances).sum(dim=0)
    fused_variance = blur(fused * fused, _GAUSSIAN) - fused_mean * fused_mean
    ideal_variance = _blend_variance(sources, weights, means, _GAUSSIAN, total_weight=1).relu()
    similarity = (2 * covariance + _STABILISER) / (ideal_variance + fused_variance + _STABILISER)
    return similarity.mean(dim=(-2, -1))


def _ideal_weights(sources: Tensor) -> Tensor:
    """Favour the source with most contrast, the more so the better the sources agree."""
    sums = blur(sources, _BOX)
    lengths = _patch_lengths(sources, sums)
    contrasts = lengths + LEAST_CONTRAST

    joint_length = _patch_lengths(sources.sum(dim=0), sums.sum(dim=0))
    agreement = (joint_length + EPSILON) / (lengths.sum(dim=0) + EPSILON)
    power = torch.tan(pi / 2 * agreement.clamp(max=1 - EPSILON)).clamp(max=HIGHEST_POWER)

    weights = torch.exp(power * torch.log(contrasts / _SIDE)) + EPSILON
    # A flat patch adds nothing, and a weight on it would only magnify rounding noise.
    weights = (weights / (weights.sum(dim=0) * contrasts)).masked_fill(lengths == 0, 0)

    square = _blend_variance(sources, weights, sums, _BOX, total_weight=_SIDE**2) / _SIDE**2
    cancelled = square <= CANCELLED * (weights * lengths).sum(dim=0).square()
    gain = contrasts.amax(dim=0) * square.masked_fill(cancelled, 1).rsqrt()
    return weights * gain.masked_fill(cancelled, 0)


def _patch_lengths(planes: Tensor, sums: Tensor) -> Tensor:
    """Return the length of each patch, less its mean."""
    squares = (
        _scaled_covariance(planes * planes, sums, sums, _BOX, total_weight=_SIDE**2) / _SIDE**2
    )
    return squares.clamp(min=_FLAT).sqrt().masked_fill(squares < _FLAT, 0)


def _blend_variance(
    sources: Tensor, weights: Tensor, sums: Tensor, taps: Sequence[float], *, total_weight: int
) -> Tensor:
    """Return the variance of a weighted sum of patches, times ``total_weight**2``."""
    terms = []
    for k in range(len(sources)):
        products = sources[k] * sources[k:]
        covariances = _scaled_covariance(
            products, sums[k], sums[k:], taps, total_weight=total_weight
        )
        weighted = weights[k:] * covariances
        # A pair of different sources counts in both orders.
        terms.append(weights[k] * torch.add(weighted[0], weighted[1:].sum(dim=0), alpha=2))
    return torch.stack(terms).sum(dim=0)


def _scaled_covariance(
    products: Tensor, first: Tensor, second: Tensor, taps: Sequence[float], *, total_weight: int
) -> Tensor:
    """Return the covariance times ``total_weight**2``, from two images' product and window sums.

    It divides by nothing, so that it is exact for whole levels under the box window.
    """
    return torch.addcmul(total_weight * blur(products, taps), first, second, value=-1)
