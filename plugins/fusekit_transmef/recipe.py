"""How TransMEF is trained: restore a photograph from each kind of damage."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import torch
from torch import Tensor

from fusekit.nn.training.random_stream import RandomStream
from fusekit.nn.training.recipe import Examples, Recipe
from fusekit.options import Between, NonNegativeFloat
from fusekit_transmef.augment import augment, crop
from fusekit_transmef.damage import Damage, damage
from fusekit_transmef.loss import dissimilarity, squared_error, total_variation
from fusekit_transmef.network import Network, Shape


@dataclass(frozen=True, kw_only=True)
class TransMEFRecipe(Recipe, Shape):
    """The options of `Recipe` and of `Shape`, and these.

    Parameters
    ----------
    tasks
        The kinds of damage. With ``none`` alone, the network is a plain autoencoder.
    mse, ssim, tv
        The weights of the loss's terms. The loss is summed over the tasks.
    scrambled
        The share of the Fourier damage that shuffles phases freely, not between neighbours.
    crop
        Train on squares of this side, damaged at the same density. That suits a CPU.
    augment
        Turn, zoom and re-expose the photographs at random.
    identity_channel
        Reserve one channel of every convolution for a copy of the input.
    """

    name: ClassVar[str] = "transmef"
    tasks: tuple[Damage, ...] = ("gamma", "fourier", "shuffle")
    mse: NonNegativeFloat = 1.0
    ssim: NonNegativeFloat = 20.0
    tv: NonNegativeFloat = 20.0
    scrambled: Annotated[float, Between(0, 1)] = 0.0
    crop: Annotated[int, Between(32)] | None = None
    augment: bool = False
    identity_channel: bool = False

    def build_network(self) -> Network:
        network = Network(self)
        if self.identity_channel:
            network.reserve_identity_channel()
        return network

    def examples(self, photos: Tensor, random: RandomStream) -> Examples:
        """Give each photograph one channel for each task."""
        photos = augment(photos, random) if self.augment else photos
        photos = crop(photos, self.crop, random) if self.crop else photos
        damaged = [damage(photos[:, 0], task, random, self.scrambled) for task in self.tasks]
        return Examples(torch.stack(damaged, dim=1), photos.expand(-1, len(damaged), -1, -1))

    def loss(self, outputs: Tensor, examples: Examples) -> Tensor:
        return len(self.tasks) * (
            self.mse * squared_error(outputs, examples.targets)
            + self.ssim * dissimilarity(outputs, examples.targets)
            + self.tv * total_variation(outputs, examples.targets)
        )

    def figures(self, outputs: Tensor, examples: Examples) -> dict[str, float]:
        """Return by how many decibels the network lowers each damage's squared error."""
        before, after = (
            (planes - examples.targets).square().mean(dim=(0, 2, 3))
            for planes in (examples.inputs, outputs)
        )
        repairs = zip(self.tasks, (10 * torch.log10(before / after)).tolist(), strict=True)
        return {f"{task}_repair_db": repair for task, repair in repairs if task != "none"}

    def pictures(self, outputs: Tensor, examples: Examples) -> dict[str, Tensor]:
        columns = {"damaged": examples.inputs, "restored": outputs, "original": examples.targets}
        return {title: planes[0, :, None] for title, planes in columns.items()}


_PAPER = TransMEFRecipe(epochs=70, batch=64, weight_decay=5e-4, holdout=0.2, validations=70)
_RELEASE = replace(_PAPER, epochs=100, batch=48, weight_decay=5e-5, mse=20, ssim=1, validations=100)
_COMPACT = replace(
    _RELEASE,
    enhancement=(16, 32),
    decoder=(16, 16),
    layers=2,
    heads=4,
    mlp=512,
    dropout=0,
    steps=5000,
    batch=8,
    optimizer="muon",
    rate=1e-3,
    warmup=0.02,
    weight_decay=0,
    clip=1,
    holdout=0.05,
    validations=10,
    scrambled=0.5,
    augment=True,
    identity_channel=True,
)
PRESETS = {"compact": _COMPACT, "paper": _PAPER, "release": _RELEASE}
