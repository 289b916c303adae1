"""The peak signal-to-noise ratio."""

from collections.abc import Sequence

from torch import Tensor
from torch.nn.functional import mse_loss

from ._batches import score_planes


def gt_psnr(fused: Tensor, sources: Sequence[Tensor]) -> Tensor:
    """Return each image's PSNR in dB against the ground truth, given as ``[truth]``.

    An image that equals its truth scores infinity, and has no gradient.
    """
    return score_planes("gt_psnr", _psnr, fused, sources)


def _psnr(fused: Tensor, sources: Tensor) -> Tensor:
    error = mse_loss(fused, sources.squeeze(0), reduction="none").mean(dim=(-2, -1))
    return -10 * error.relu().log10()  # relu stops the infinite slope at 0.
