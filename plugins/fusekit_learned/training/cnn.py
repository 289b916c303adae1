"""How the CNN is trained: tell a sharp patch from a blurred copy of it."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.errors import InputError
from fusekit.nn.convolution import Conv
from fusekit.nn.training.random_stream import RandomStream
from fusekit.nn.training.recipe import Examples, Recipe
from fusekit.options import Between, PositiveInt
from fusekit_learned.cnn import PATCH
from fusekit_learned.networks.cnn import Network
from fusekit_learned.training.scenes import Defocus, random_views, sensor_noise, to_8_bits
from fusekit_learned.training.start import start_with_edge_filters


@dataclass(frozen=True, kw_only=True)
class CNNRecipe(Recipe):
    """The options of `Recipe`, and these.

    Parameters
    ----------
    widths
        The channels of the three convolutions. The paper has 64, 128 and 256.
    crop
        The side of an example. All its patches are classified at once, as in fusion.
    """

    name: ClassVar[str] = "cnn"
    widths: tuple[PositiveInt, ...] = (16, 32, 64)
    crop: Annotated[int, Between(PATCH)] = 40

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.widths) != 3:
            raise InputError(f"cnn: widths must be three numbers, not {self.widths}.")

    def build_network(self) -> Network:
        network = Network(self.widths)
        first, *others = (layer for layer in network.branch if isinstance(layer, Conv))
        start_with_edge_filters(first)
        for layer in others:
            nn.init.kaiming_normal_(layer.weight)
            nn.init.zeros_(layer.get_parameter("bias"))
        nn.init.zeros_(network.judge.weight)
        return network

    def examples(self, photos: Tensor, random: RandomStream) -> Examples:
        sharp = random_views(photos, self.crop, random)
        pairs = torch.cat([sharp, Defocus.draw(random)(sharp)], dim=1)
        pairs = to_8_bits(pairs + sensor_noise(pairs, random))
        sharp_first = random.chance(0.5, 1, 1, 1)
        return Examples(torch.where(sharp_first, pairs, pairs.flip(1)), sharp_first.float())

    def loss(self, outputs: Tensor, examples: Examples) -> Tensor:
        labels = examples.targets.expand_as(outputs)
        return functional.binary_cross_entropy_with_logits(outputs, labels)

    def figures(self, outputs: Tensor, examples: Examples) -> dict[str, float]:
        return {"accuracy": float(((outputs > 0) == examples.targets).float().mean())}

    def pictures(self, outputs: Tensor, examples: Examples) -> dict[str, Tensor]:
        first, second = examples.inputs[:4].split(1, dim=1)
        return {"first": first, "second": second, "first is sharper": outputs[:4].sigmoid()}


_COMPACT = CNNRecipe(
    steps=6000, batch=16, rate=5e-4, warmup=0.03, clip=1, holdout=0.09, validations=8
)
_WIDE = replace(_COMPACT, widths=(64, 128, 256), crop=64, batch=32, rate=2e-4, steps=20_000)
PRESETS = {"compact": _COMPACT, "wide": _WIDE}
