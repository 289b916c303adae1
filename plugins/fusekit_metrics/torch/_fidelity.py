"""Visual information fidelity, summed over the sources."""

from collections.abc import Sequence
from math import nan

import torch
from torch import Tensor
from torch.nn.functional import threshold

from fusekit_metrics._fidelity import FLAT, VIF_NOISE, WINDOWS

from ._batches import WHITE, score_planes
from ._windows import blur, taps_of

_SCALES = tuple(taps_of(window) for window in WINDOWS)
_FLAT = FLAT / WHITE**2
_NOISE = VIF_NOISE / WHITE**2


def vif(fused: Tensor, sources: Sequence[Tensor]) -> Tensor:
    """Return each image's visual information fidelity, summed over two or more sources.

    A window that is flat, or that varies against its source, adds no gradient. A constant source
    makes the score NaN, and adds no gradient either.
    """
    return score_planes("vif", _vif, fused, sources)


def _vif(fused: Tensor, sources: Tensor) -> Tensor:
    # Centring keeps the rounding noise of a flat window well under the threshold.
    fused, sources = fused.double(), sources.double() - 0.5
    totals = [_information(fused, sources, _SCALES[0])]
    for taps in _SCALES[1:]:
        fused, sources = _decimated(fused, taps), _decimated(sources, taps)
        totals.append(_information(fused, sources, taps))
    received, sent = torch.stack(totals).sum(dim=0).unbind()
    is_constant = sent == 0
    return (received / (sent + is_constant)).masked_fill(is_constant, nan).sum(dim=0)


def _information(fused: Tensor, sources: Tensor, taps: Sequence[float]) -> Tensor:
    """Return the information that each plane received from each source, and that was sent."""
    fused_mean, source_mean = blur(fused, taps), blur(sources, taps)
    fused_variance = _centred(fused * fused, fused_mean, fused_mean, taps)
    source_variance = _centred(sources * sources, source_mean, source_mean, taps)
    covariance = _centred(sources * fused, source_mean, fused_mean, taps)

    # A flat source sends no signal, whatever the gain.
    source_variance = threshold(source_variance, _FLAT, 0)
    covariance = covariance.relu()
    gain = covariance / (source_variance + _FLAT)
    signal = gain.square() * source_variance
    noise = torch.addcmul(fused_variance, gain, covariance, value=-1).relu() + _NOISE
    received = (signal / noise).log1p().sum(dim=(-2, -1))
    sent = (source_variance / _NOISE).log1p().sum(dim=(-2, -1))
    return torch.stack([received, sent])


def _centred(products: Tensor, first: Tensor, second: Tensor, taps: Sequence[float]) -> Tensor:
    """Return the covariance of two images, from their product and their local means."""
    covariance = torch.addcmul(blur(products, taps), first, second, value=-1)
    return covariance.to(torch.float32)  # Nothing cancels from here on.


def _decimated(planes: Tensor, taps: Sequence[float]) -> Tensor:
    return blur(planes, taps)[..., ::2, ::2].contiguous()
