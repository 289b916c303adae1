"""What a method tells the trainer."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, NamedTuple

import torch
from torch import Tensor, nn

from fusekit.nn.training.muon import Muon
from fusekit.nn.training.random_stream import RandomStream
from fusekit.options import (
    Between,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    coerce_options,
)
from fusekit.typing import Precision


class Examples(NamedTuple):
    """A batch: what the network gets, and what it should give."""

    inputs: Tensor
    targets: Tensor


@dataclass(frozen=True, kw_only=True)
class Recipe(ABC):
    """A network, its examples, its loss and its schedule. The fields are the options.

    Parameters
    ----------
    steps, epochs
        The length of the training. `steps` wins where both are given.
    batch
        Photographs per step, over all processes together.
    size
        Every photograph is stretched to this many pixels a side.
    optimizer, rate, warmup, weight_decay
        The rate rises over the first `warmup` share of the steps, then falls along a cosine.
    clip
        The largest norm of the gradient.
    holdout
        The share of the photographs that is kept for validation.
    validations
        How many times to validate and save a checkpoint. The best weights are kept.
    gpu_precision, cpu_precision
        The precision of the forward pass on CUDA and on a CPU. MPS trains in float32.
    """

    name: ClassVar[str]
    color: ClassVar[bool] = False

    steps: PositiveInt | None = None
    epochs: PositiveInt = 1
    batch: PositiveInt = 8
    size: Annotated[int, Between(32)] = 256
    optimizer: Literal["adam", "muon"] = "adam"
    rate: PositiveFloat = 1e-4
    warmup: Annotated[float, Between(0, 1)] = 0.0
    weight_decay: NonNegativeFloat = 0.0
    clip: PositiveFloat | None = None
    holdout: Annotated[float, Between(0, 0.5, open_low=True)] = 0.05
    validations: PositiveInt = 20
    gpu_precision: Precision = "float16"
    cpu_precision: Literal["float32", "bfloat16"] = "float32"
    seed: NonNegativeInt = 0

    def __post_init__(self) -> None:
        coerce_options(self, self.name)

    @abstractmethod
    def build_network(self) -> nn.Module:
        """Return the untrained network."""

    @abstractmethod
    def examples(self, photos: Tensor, random: RandomStream) -> Examples:
        """Make examples from N×C×size×size photographs in 0..1, on their device."""

    @abstractmethod
    def loss(self, outputs: Tensor, examples: Examples) -> Tensor:
        """Return the mean loss per example."""

    @abstractmethod
    def pictures(self, outputs: Tensor, examples: Examples) -> dict[str, Tensor]:
        """Return titled columns of images to look at, each N×C×H×W in 0..1."""

    def figures(self, outputs: Tensor, examples: Examples) -> dict[str, float]:
        """Return what to log beside the loss, given all validation examples."""
        return {}

    def build_optimizer(self, network: nn.Module) -> torch.optim.Optimizer:
        if self.optimizer == "muon":
            return Muon(network, self.rate, self.weight_decay)
        return torch.optim.Adam(
            network.parameters(), self.rate, weight_decay=self.weight_decay, fused=True
        )

    def rate_at(self, step: int, steps: int) -> float:
        rise = min((step + 1) / max(self.warmup * steps, 1), 1)
        return self.rate * rise * (1 + math.cos(math.pi * step / steps)) / 2
