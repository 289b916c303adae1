"""How well the sources' edges, in strength and direction, reach the fused image."""

from collections.abc import Sequence
from math import nan, pi

import torch
from torch import Tensor
from torch.nn.functional import pad

from fusekit_metrics._edge_transfer import XYDEAS, XYDEAS_GAIN

from ._batches import levels, score_planes

# The strength of a flat pixel. It is above 0, where the root and the ratio have no slope.
_FLAT = 1e-10


def qabf(fused: Tensor, sources: Sequence[Tensor]) -> Tensor:
    """Return the share of two or more sources' edge strength that each image kept, Q^AB/F.

    An edge's angle steps where its horizontal change is 0, and has no gradient there.
    """
    return score_planes("qabf", _qabf, fused, sources)


def _qabf(fused: Tensor, sources: Tensor) -> Tensor:
    fused_strength, fused_angle = _edges(fused)
    strength, angle = _edges(sources)

    steepness, midpoint = XYDEAS.strength_curve
    ratio = torch.minimum(strength, fused_strength) / torch.maximum(strength, fused_strength)
    strength_kept = torch.sigmoid(steepness * (ratio - midpoint))

    steepness, midpoint = XYDEAS.angle_curve
    turn = (angle - fused_angle).abs()
    angle_kept = torch.sigmoid(steepness * (1 - midpoint) - steepness * 2 / pi * turn)

    kept = (strength * strength_kept * angle_kept).mean(dim=(-2, -1)).mean(dim=0)
    present = strength.mean(dim=(-2, -1)).mean(dim=0)
    return (XYDEAS_GAIN * kept / present).masked_fill(present < 2 * _FLAT, nan)


def _edges(planes: Tensor) -> tuple[Tensor, Tensor]:
    """Return the strength and the angle of the Sobel gradient, with a black border."""
    padded = pad(levels(planes), [1] * 4)
    across = padded[..., 2:] - padded[..., :-2]
    down = padded[..., 2:, :] - padded[..., :-2, :]
    dx = torch.add(across[..., :-2, :] + across[..., 2:, :], across[..., 1:-1, :], alpha=2)
    dy = torch.add(down[..., :-2] + down[..., 2:], down[..., 1:-1], alpha=2)
    strength = torch.addcmul(dx * dx, dy, dy).clamp(min=_FLAT**2).sqrt()
    is_vertical = dx == 0
    slope = dy / (dx + is_vertical)
    return strength, slope.atan().masked_fill_(is_vertical, -pi / 2)
