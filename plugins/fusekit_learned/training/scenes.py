"""Defocused scenes, made from batches of photographs on their own device."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from fusekit.nn.training.random_stream import RandomStream

_MOST_ZOOM = 2.5
_LEAST_SIGMA, _MOST_SIGMA = 0.7, 4.5
_MOST_DRIFT = 1.5  # Pixels. A lens changes its magnification as it refocuses.
_MOST_NOISE = 0.012


class Defocus(NamedTuple):
    """A Gaussian blur for each square image of a batch: N widths, and N×2 offsets of its centre."""

    sigma: Tensor
    drift: Tensor

    @classmethod
    def draw(cls, random: RandomStream) -> "Defocus":
        sigma = random.uniform(low=math.log(_LEAST_SIGMA), high=math.log(_MOST_SIGMA)).exp()
        return cls(sigma, _MOST_DRIFT * random.uniform(1) * random.uniform(2, low=-1))

    def __call__(self, images: Tensor) -> Tensor:
        """Blur N×C×S×S images. Windows are cut off at the edge."""
        places = torch.arange(images.shape[-1], device=images.device)
        distances = places[:, None] - places - self.drift[..., None, None]
        taps = (-0.5 * (distances / self.sigma.view(-1, 1, 1, 1)) ** 2).clamp_min(-30).softmax(-1)
        down, across = taps.split(1, dim=1)
        return down @ images @ across.mT


class MatteScene(NamedTuple):
    """Two layers focused on the front, on the back and on both, and the guidance between them."""

    near: Tensor
    far: Tensor
    truth: Tensor
    guidance: Tensor


def matte_scene(front: Tensor, matte: Tensor, back: Tensor, defocus: Defocus) -> MatteScene:
    """Apply the α-matte model of `fusekit.simulate.focus_stack` to a batch.

    The guidance is 1 on the front, 0 on the back, and 0.5 where the front's blur mixes the two.
    """
    spread = defocus(matte)
    return MatteScene(
        near=defocus(back).lerp(front, matte),
        far=defocus(matte * front) + (1 - spread) * back,
        truth=back.lerp(front, matte),
        guidance=0.5 * (spread > 0.5 / 255) + 0.5 * (spread > 254.5 / 255),
    )


def random_views(photos: Tensor, side: int, random: RandomStream) -> Tensor:
    """Cut a turned, enlarged and re-exposed square from each photograph.

    Small photographs are sharper per pixel than any camera's frames, hence the enlargement.
    """
    extent = side / photos.shape[-1] / _MOST_ZOOM ** random.uniform(1, 1)
    angle = random.uniform(1, high=2 * math.pi)
    cos, sin = angle.cos(), angle.sin()
    turn = torch.cat([cos, -sin, sin, cos], dim=1).view(-1, 2, 2)
    centre = (1 - extent) * random.uniform(2, 1, low=-1)
    transform = torch.cat([extent * turn, centre], dim=2)
    grid = functional.affine_grid(transform, [len(photos), 1, side, side], align_corners=False)
    views = functional.grid_sample(photos, grid, "bicubic", "reflection", align_corners=False)
    contrast = 1 - 0.8 * random.uniform(1, 1, 1) ** 2
    return contrast * views.clamp(0, 1) + (1 - contrast) * random.uniform(1, 1, 1)


def random_mattes(side: int, random: RandomStream) -> Tensor:
    """Return smooth blobs with antialiased edges. Some squares lie wholly on or off them."""
    field = 1.5 * random.normal(1, 1, 1)
    for pixels_per_bump, height in ((64, 1), (16, 0.15)):
        cells = side // pixels_per_bump + 2
        bumps = height * random.normal(1, cells, cells)
        field = field + functional.interpolate(bumps, side, mode="bicubic", align_corners=True)
    slope = torch.hypot(*torch.gradient(field, dim=(2, 3)))
    return (field / (slope + 1e-6) + 0.5).clamp(0, 1)


def sensor_noise(images: Tensor, random: RandomStream) -> Tensor:
    """Return noise for N×C×S×S images, equally strong in all the channels of one."""
    return _MOST_NOISE * random.uniform(1, 1, 1) ** 2 * random.normal(*images.shape[1:])


def to_8_bits(images: Tensor) -> Tensor:
    return (255 * images).round().clamp(0, 255) / 255
