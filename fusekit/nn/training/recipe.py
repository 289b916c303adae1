"""What a method tells the trainer."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from fusekit.errors import InputError, PluginError
from fusekit.fuser import Fuser
from fusekit.nn.data import Data
from fusekit.nn.training.feeds import Feed, PhotoFeed
from fusekit.nn.training.muon import Muon
from fusekit.nn.training.photos import Photos
from fusekit.nn.training.random_stream import RandomStream
from fusekit.nn.training.unrelated import require_unrelated
from fusekit.options import (
    Between,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    coerce_options,
)
from fusekit.plugin_host.methods import make_fuser
from fusekit.plugin_host.registry import installed
from fusekit.typing import Precision

BatchType = TypeVar("BatchType")
"""What a recipe makes of a batch. Its ``inputs`` go to the network."""


class Examples(NamedTuple):
    """A batch: what the network gets, and what it should give."""

    inputs: Tensor
    targets: Tensor


class _ClassName:
    def __get__(self, _: object, owner: type) -> str:
        return owner.__name__.lower()


@dataclass(frozen=True, kw_only=True)
class BaseRecipe(ABC, Generic[BatchType]):
    """A network, its loss and its schedule. Subclass `Recipe` or `StackRecipe`.

    A subclass is a frozen dataclass, whose fields are its options.

    Parameters
    ----------
    steps, epochs
        The length of the training. `steps` wins where both are given.
    batch
        Photographs or stacks per step, over all processes together.
    optimizer, rate, warmup, weight_decay
        The rate rises over the first `warmup` share of the steps, then falls along a cosine.
    clip
        The largest norm of the gradient.
    holdout
        The share of the data that is kept for validation.
    validations
        How many times to validate and save a checkpoint. The best weights are kept.
    gpu_precision, cpu_precision
        The precision of the forward pass on CUDA and on a CPU. MPS trains in float32.

    Attributes
    ----------
    name
        The method that the weights are for. The default is the class's name, in lower case.
    """

    name: ClassVar[str] = _ClassName()  # type: ignore[assignment]

    steps: PositiveInt | None = None
    epochs: PositiveInt = 1
    batch: PositiveInt = 8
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
        for option in fields(self):
            if getattr(type(self), option.name, option.default) is not option.default:
                raise PluginError(
                    f"{type(self).__name__} sets {option.name} as a plain attribute, which has no "
                    f"effect. Give it a type, as in `{option.name}: int = 8`, and put "
                    "@dataclass(frozen=True, kw_only=True) above the class."
                )
        coerce_options(self, self.name)

    @abstractmethod
    def build_network(self) -> nn.Module:
        """Return the untrained network."""

    @abstractmethod
    def loss(self, outputs: Tensor, examples: BatchType) -> Tensor:
        """Return the mean loss per example."""

    def pictures(self, outputs: Tensor, examples: BatchType) -> dict[str, Tensor]:
        """Return titled columns of images to look at, each N×C×H×W in 0..1."""
        return {}

    def figures(self, outputs: Tensor, examples: BatchType) -> dict[str, float]:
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

    @property
    def settings(self) -> dict[str, Any]:
        """The options, as the weights' header holds them."""
        return as_json({option.name: getattr(self, option.name) for option in fields(self)})

    @abstractmethod
    def feed(self, data: Sequence[Data], as_photos: bool) -> Feed:
        """Open the training data."""

    @abstractmethod
    def batch_of(self, tensors: dict[str, Tensor], random: RandomStream) -> BatchType:
        """Make examples of what the `feed` gave."""

    def start_network(self) -> nn.Module:
        return self.build_network()

    def check_outputs(self, outputs: Tensor, examples: BatchType) -> None:
        """Refuse outputs that the loss would take, but that could never run as a method."""

    def method(self, weights: Path) -> Fuser:
        """Return the method that runs a file of weights."""
        if self.name not in installed().trainers:
            raise InputError(
                f"{self.name} is no installed method, so it cannot fuse a data set. Subclass "
                "StackRecipe, or define method(self, weights) to return a Fuser."
            )
        return make_fuser(self.name, weights=weights)


@dataclass(frozen=True, kw_only=True)
class Recipe(BaseRecipe[Examples]):
    """A recipe that makes its own examples from single photographs.

    Write `build_network`, `examples` and `loss`. The options are those of `BaseRecipe`, and this.

    Parameters
    ----------
    size
        Every photograph is stretched to this many pixels a side.

    Attributes
    ----------
    color
        Whether the photographs are RGB, and not gray.
    """

    color: ClassVar[bool] = False
    size: Annotated[int, Between(32)] = 256

    @abstractmethod
    def examples(self, photos: Tensor, random: RandomStream) -> Examples:
        """Make examples from N×C×size×size photographs in 0..1, on their device."""

    def feed(self, data: Sequence[Data], as_photos: bool) -> Feed:
        if not as_photos:
            require_unrelated(data, f"{self.name} learns from single photographs.")
        return PhotoFeed(Photos.find([Path(str(each)) for each in data], self.size, self.color))

    def batch_of(self, tensors: dict[str, Tensor], random: RandomStream) -> Examples:
        return self.examples(tensors["photos"] / 255, random)


def as_json(value: Any) -> Any:
    return json.loads(json.dumps(value, default=str))
