"""Scenes that are hard for the torch metrics, and their exact scores."""

import numpy as np
import torch
from skimage import data

import fusekit_metrics
import fusekit_metrics.torch
from cases import average, brighten, exposure_pair, exposure_triple, focus_pair

NAMES = ["mef_ssim", "ssim", "ms_ssim", "qabf", "vif", "gt_psnr", "gt_ssim"]
PHOTO = data.camera()[40:217, 150:331]  # Odd sides, just large enough for ms_ssim.
COLOR = data.astronaut()[20:198, 140:319]


def clipped():
    """Each source is flat where the other is not, and both are in one corner."""
    dark, bright = np.where(PHOTO < 150, 0, PHOTO), brighten(brighten(PHOTO))
    dark[:60, :60], bright[:60, :60] = 201, 255
    return [dark, bright], average([dark, bright])


def nearly_flat():
    """Bright planes with rare steps of one level, whose variance float32 would lose."""
    specks = np.random.default_rng(0).random((2, *PHOTO.shape)) < 0.02
    first, second = np.uint8(254 - specks[0]), np.uint8(249 + specks[1])
    return [first, second], np.uint8(251 - specks[0] + specks[1])


def ramps():
    """Most pixels have a Sobel response across of exactly 0, from unequal terms."""
    rows, columns = np.indices(PHOTO.shape)
    ramp = np.uint8(40 + rows + columns * (-1) ** rows % 4)
    return [ramp, ramp + 31], np.uint8(47 + rows)


def textured_over_flat():
    """The fused image has detail where a source has none, or as little as vif calls flat."""
    sparse = np.full_like(PHOTO, 200)
    sparse[::47, ::43] = 201
    sparse[100:108, 100:108] = 150
    return [sparse, PHOTO], PHOTO


SCENES = {
    "exposure": lambda: exposure_pair(PHOTO),
    "focus_color": lambda: focus_pair(COLOR),
    "triple_color": lambda: exposure_triple(COLOR),
    "gray_among_color": lambda: ([COLOR[..., 1], brighten(COLOR)], COLOR),
    "opposites": lambda: ([PHOTO, 255 - PHOTO], PHOTO // 2),
    "clipped": clipped,
    "nearly_flat": nearly_flat,
    "ramps": ramps,
    "textured_over_flat": textured_over_flat,
}


def as_batch(*images, device="cpu"):
    pixels = torch.tensor(np.stack([np.atleast_3d(image) for image in images]), device=device)
    return pixels.permute(0, 3, 1, 2) / 255


def batches(scene, device="cpu"):
    sources, fused = SCENES[scene]()
    return as_batch(fused, device=device), [as_batch(each, device=device) for each in sources]


def taken_by(name, sources):
    return sources[:1] if name.startswith("gt_") else sources


def exact_score(name, fused, sources):
    return getattr(fusekit_metrics, name)(fused, taken_by(name, sources))


def scene_score(name, scene):
    sources, fused = SCENES[scene]()
    return exact_score(name, fused, sources)


def torch_scores(name, fused, sources):
    return getattr(fusekit_metrics.torch, name)(fused, taken_by(name, sources))


def gradient(name, fused, sources):
    fused = fused.detach().requires_grad_()
    return torch.autograd.grad(torch_scores(name, fused, sources).sum(), fused)[0]
