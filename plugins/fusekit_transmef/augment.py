"""Make a few thousand photographs go further."""

import torch
from torch import Tensor
from torch.nn import functional

from fusekit.nn.training.random_stream import RandomStream


def augment(photos: Tensor, random: RandomStream) -> Tensor:
    """Turn, zoom and re-expose N×1×S×S photographs at random, and round them to 8 bits."""
    photos = torch.where(random.chance(0.5, 1, 1, 1), photos.mT, photos)
    return (_expose(_flip_and_zoom(photos, random), random) * 255).round() / 255


def crop(photos: Tensor, side: int, random: RandomStream) -> Tensor:
    """Cut a random square from each of N×C×S×S photographs."""
    corners = random.below(max(photos.shape[-1] - side, 0) + 1, 2).tolist()
    squares = zip(photos, corners, strict=True)
    return torch.stack([photo[:, y : y + side, x : x + side] for photo, (y, x) in squares])


def _flip_and_zoom(photos: Tensor, random: RandomStream) -> Tensor:
    """Resampling hides the JPEG grid, which would otherwise give the damage away."""
    extent = torch.where(random.chance(0.6, 1), random.uniform(1, low=0.6), 1)
    scale = extent * (1 - 2 * random.below(2, 2))
    shift = (1 - extent) * random.uniform(2, low=-1)
    transform = torch.cat([scale.diag_embed(), shift[..., None]], dim=2)
    grid = functional.affine_grid(transform, list(photos.shape), align_corners=False)
    return functional.grid_sample(photos, grid, padding_mode="border", align_corners=False)


def _expose(photos: Tensor, random: RandomStream) -> Tensor:
    """Brackets are darker, brighter and more clipped than the photographs that people keep."""
    gain = 2 ** random.uniform(1, 1, 1, low=-1.5, high=1.5)
    gamma = 2 ** random.uniform(1, 1, 1, low=-0.7, high=1)
    return torch.where(random.chance(0.4, 1, 1, 1), gain * photos**gamma, photos).clamp(0, 1)
