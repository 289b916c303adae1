"""The three terms of TransMEF's loss, on planes in 0..1."""

from functools import cache

import torch
from torch import Tensor

_WINDOW, _SIGMA = 11, 1.5
_C1, _C2 = 0.01**2, 0.03**2


def squared_error(outputs: Tensor, targets: Tensor) -> Tensor:
    return (outputs - targets).square().mean()


def dissimilarity(outputs: Tensor, targets: Tensor) -> Tensor:
    """Return 1 − SSIM, over the Gaussian windows that lie wholly inside the planes."""
    down, across = (_window_matrix(length, outputs.device) for length in outputs.shape[-2:])
    planes = torch.stack([outputs, targets, outputs**2 + targets**2, outputs * targets])
    mean_x, mean_y, squares, products = down @ (planes @ across.T)
    mean_product, mean_squares = mean_x * mean_y, mean_x**2 + mean_y**2
    luminance = (2 * mean_product + _C1) / (mean_squares + _C1)
    structure = (2 * (products - mean_product) + _C2) / (squares - mean_squares + _C2)
    return 1 - (luminance * structure).mean()


def total_variation(outputs: Tensor, targets: Tensor) -> Tensor:
    """Return the mean squared differences between neighbours of the residual, as in the release."""
    residual = outputs - targets
    return residual.diff(dim=-2).square().mean() + residual.diff(dim=-1).square().mean()


@cache
def _window_matrix(length: int, device: torch.device) -> Tensor:
    """Return the Gaussian filter as a banded matrix: one-channel convolutions are slow in torch."""
    offsets = torch.arange(length) - torch.arange(_WINDOW // 2, length - _WINDOW // 2)[:, None]
    weights = torch.exp(offsets**2 / (-2 * _SIGMA**2)) * (offsets.abs() <= _WINDOW // 2)
    return (weights / weights.sum(dim=1, keepdim=True)).to(device)
