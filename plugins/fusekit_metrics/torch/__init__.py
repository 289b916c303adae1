"""Seven metrics for batches of tensors, on any device and differentiable, and `score` for the rest.

Every image is B×C×H×W floats in 0..1, where C is 1 or 3 (RGB). Values are not clipped or checked.
Each metric gives B scores, which on 8-bit pictures are within 0.001 of the exact metric's.

>>> import torch
>>> dark, bright = torch.rand(2, 4, 1, 64, 64)
>>> fused = ((dark + bright) / 2).requires_grad_()
>>> loss = 1 - mef_ssim(fused, [dark, bright]).mean()
>>> loss.backward()
>>> fused.grad.shape
torch.Size([4, 1, 64, 64])
"""

from ._edge_transfer import qabf
from ._exact import score
from ._fidelity import vif
from ._mef_ssim import mef_ssim
from ._similarity import gt_ssim, ms_ssim, ssim
from ._statistics import gt_psnr

__all__ = ["gt_psnr", "gt_ssim", "mef_ssim", "ms_ssim", "qabf", "score", "ssim", "vif"]
