"""How MMF-Net is trained: on two layers, defocused by the α-matte model."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

import torch
from torch import Tensor, nn

from fusekit.nn.training.random_stream import RandomStream
from fusekit.nn.training.recipe import Examples, Recipe
from fusekit.options import Between, NonNegativeFloat, NonNegativeInt, PositiveInt
from fusekit_learned.networks.mmfnet import Network
from fusekit_learned.training.scenes import (
    Defocus,
    matte_scene,
    random_mattes,
    random_views,
    sensor_noise,
    to_8_bits,
)
from fusekit_learned.training.start import start_with_edge_filters

_COLOR_AND_GUIDANCE = [3, 1]


@dataclass(frozen=True, kw_only=True)
class MMFNetRecipe(Recipe):
    """The options of `Recipe`, and these.

    Parameters
    ----------
    guidance_width, boundary_width, boundary_blocks
        The size of the two networks. The authors' code has 64, 128 and 16.
    crop
        The side of an example.
    guidance_loss
        The weight of the guidance map's error.
    """

    name: ClassVar[str] = "mmfnet"
    color: ClassVar[bool] = True
    guidance_width: PositiveInt = 16
    boundary_width: PositiveInt = 16
    boundary_blocks: NonNegativeInt = 4
    crop: Annotated[int, Between(32)] = 64
    guidance_loss: NonNegativeFloat = 0.2

    def build_network(self) -> Network:
        network = Network(self.guidance_width, self.boundary_width, self.boundary_blocks)
        parts: list[tuple[Any, float]] = [(network.guidance, 0.5), (network.boundary, 0)]
        for (first, *_, last), start in parts:  # Begin as the mean of the sources.
            start_with_edge_filters(first)
            nn.init.zeros_(last.weight)
            nn.init.constant_(last.bias, start)
        return network

    def examples(self, photos: Tensor, random: RandomStream) -> Examples:
        """The target keeps the sharp source's noise, or the network would learn to smooth."""
        photos = torch.where(random.chance(0.1, 1, 1, 1), photos.mean(1, keepdim=True), photos)
        front, other = (random_views(photos, self.crop, random) for _ in range(2))
        back = torch.where(random.chance(0.7, 1, 1, 1), other, front)
        matte = random_mattes(self.crop, random)
        near, far, truth, guidance = matte_scene(front, matte, back, Defocus.draw(random))

        alike = random.chance(0.1, 1, 1, 1)  # Where the sources agree, there is nothing to repair.
        pairs = torch.where(alike, truth.repeat(1, 2, 1, 1), torch.cat([near, far], dim=1))
        guidance = guidance.masked_fill(alike, 0.5)
        noise = sensor_noise(pairs, random)
        pairs = to_8_bits(pairs + noise)
        truth = to_8_bits(truth + noise[:, 3:].lerp(noise[:, :3], matte))
        swapped = random.chance(0.5, 1, 1, 1)
        return Examples(
            torch.where(swapped, pairs.roll(3, dims=1), pairs),
            torch.cat([truth, torch.where(swapped, 1 - guidance, guidance)], dim=1),
        )

    def loss(self, outputs: Tensor, examples: Examples) -> Tensor:
        """Count the colour error once everywhere, and once more with five times the boundary's."""
        color_error, guidance_error = (outputs - examples.targets).split(_COLOR_AND_GUIDANCE, 1)
        distance = torch.linalg.vector_norm(color_error, dim=1)
        weight = 5 - 4 * (2 * examples.targets[:, 3] - 1).abs()
        weight = weight / weight.mean(dim=(1, 2), keepdim=True)
        return (distance * (1 + weight)).mean() + self.guidance_loss * guidance_error.abs().mean()

    def figures(self, outputs: Tensor, examples: Examples) -> dict[str, float]:
        fused, truth = outputs[:, :3].clamp(0, 1), examples.targets[:, :3]
        mean = examples.inputs.unflatten(1, (2, 3)).mean(dim=1)
        return {"psnr": _psnr(fused, truth), "psnr_of_mean": _psnr(mean, truth)}

    def pictures(self, outputs: Tensor, examples: Examples) -> dict[str, Tensor]:
        titles = ["first", "second", "fused", "guidance", "truth", "true guidance"]
        images = [examples.inputs, outputs, examples.targets]
        columns = [column for image in images for column in image[:4].split(3, dim=1)]
        return dict(zip(titles, columns, strict=True))


def _psnr(images: Tensor, truth: Tensor) -> float:
    return float(-10 * (images - truth).square().mean().log10())


_COMPACT = MMFNetRecipe(
    steps=4000, batch=8, rate=1.5e-3, warmup=0.03, clip=1, holdout=0.1, validations=8
)
_WIDE = replace(
    _COMPACT,
    guidance_width=64,
    boundary_width=128,
    boundary_blocks=16,
    crop=256,
    rate=1e-4,
    steps=50_000,
)
PRESETS = {"compact": _COMPACT, "wide": _WIDE}
