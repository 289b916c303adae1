"""The three terms of TransMEF's loss, on planes in 0..1."""

from torch import Tensor

from fusekit_metrics.torch import gt_ssim


def squared_error(outputs: Tensor, targets: Tensor) -> Tensor:
    return (outputs - targets).square().mean()


def dissimilarity(outputs: Tensor, targets: Tensor) -> Tensor:
    """Return 1 − SSIM, over the Gaussian windows that lie wholly inside the planes."""
    shape = (-1, 1, *outputs.shape[-2:])
    return 1 - gt_ssim(outputs.reshape(shape), [targets.reshape(shape)]).mean()


def total_variation(outputs: Tensor, targets: Tensor) -> Tensor:
    """Return the mean squared differences between neighbours of the residual, as in the release."""
    residual = outputs - targets
    return residual.diff(dim=-2).square().mean() + residual.diff(dim=-1).square().mean()
