"""Structural similarity to each source, at one scale and at five.

The sum and the difference of two images give SSIM from four windowed planes, in place of five.
"""

from collections.abc import Sequence

from torch import Tensor
from torch.nn.functional import avg_pool2d

from fusekit_metrics._similarity import SCALE_WEIGHTS
from fusekit_metrics._windows import STANDARD

from ._batches import score_planes
from ._similarity_on_cpu import C1, C2, similarity_on_cpu
from ._windows import paired_moments, taps_of

_TAPS = taps_of(STANDARD)
_EXPONENTS = tuple(SCALE_WEIGHTS.tolist())


def ssim(fused: Tensor, sources: Sequence[Tensor]) -> Tensor:
    """Return each image's mean structural similarity to two or more sources."""
    return score_planes("ssim", _ssim, fused, sources)


def gt_ssim(fused: Tensor, sources: Sequence[Tensor]) -> Tensor:
    """Return each image's structural similarity to the ground truth, given as ``[truth]``."""
    return score_planes("gt_ssim", _ssim, fused, sources)


def ms_ssim(fused: Tensor, sources: Sequence[Tensor]) -> Tensor:
    """Return each image's mean multi-scale structural similarity to two or more sources.

    A source with a negative score at any scale adds 0, and no gradient.
    """
    return score_planes("ms_ssim", _ms_ssim, fused, sources)


def halved(planes: Tensor) -> Tensor:
    """Average 2×2 blocks. The mean of a partial block is that of a repeated edge."""
    pooled = avg_pool2d(planes.flatten(end_dim=-4), 2, ceil_mode=True)
    return pooled.unflatten(0, planes.shape[:-3])


def combine_scales(scores: Sequence[Tensor], exponents: Sequence[float]) -> Tensor:
    """Multiply the scores' powers. Unlike clamp, relu stops the infinite slope at 0."""
    product = scores[0].relu() ** exponents[0]
    for score, exponent in zip(scores[1:], exponents[1:], strict=True):
        product = product * score.relu() ** exponent
    return product


def _ssim(fused: Tensor, sources: Tensor) -> Tensor:
    return _mean_similarity(fused, sources).mean(dim=0)


def _ms_ssim(fused: Tensor, sources: Tensor) -> Tensor:
    scores = []
    for _ in _EXPONENTS[:-1]:
        scores.append(_mean_similarity(fused, sources, with_luminance=False))
        fused, sources = halved(fused), halved(sources)
    scores.append(_mean_similarity(fused, sources))
    return combine_scales(scores, _EXPONENTS).mean(dim=0)


def _mean_similarity(fused: Tensor, sources: Tensor, with_luminance: bool = True) -> Tensor:
    similarity = similarity_on_cpu if fused.is_cpu else similarity_on_device
    return similarity(fused.expand_as(sources), sources, with_luminance)


def similarity_on_device(first: Tensor, second: Tensor, with_luminance: bool) -> Tensor:
    """Return the mean SSIM of each pair of planes, by operators that every device has."""
    means, variances = paired_moments(first, second, _TAPS)
    half_structure = 0.5 - _difference_share(variances, C2)
    if not with_luminance:
        return 2 * half_structure.mean(dim=(-2, -1))
    half_luminance = 0.5 - _difference_share(means.square(), C1)
    return 4 * (half_luminance * half_structure).mean(dim=(-2, -1))


def _difference_share(energies: Tensor, stabiliser: float) -> Tensor:
    """Return the r for which SSIM's factor (2xy + C) / (x² + y² + C) is 1 − 2r."""
    of_sum, of_difference = energies.unbind()
    return of_difference / (of_sum + of_difference).add_(2 * stabiliser)
