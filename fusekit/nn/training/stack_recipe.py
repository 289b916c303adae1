"""A recipe that learns from stacks, and is also the method that runs its weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self

import torch
from torch import Tensor, nn

from fusekit.errors import InputError, PluginError
from fusekit.image.arrays import size_text
from fusekit.image.io.headers import Headers
from fusekit.nn.data import Data, FrameChoice, Simulation, Stacks
from fusekit.nn.fuser import TorchFuser
from fusekit.nn.tiling import map_tiles
from fusekit.nn.training.feeds import Feed, StackFeed
from fusekit.nn.training.random_stream import RandomStream
from fusekit.nn.training.recipe import BaseRecipe
from fusekit.nn.training.unrelated import require_unrelated
from fusekit.nn.weights import fill, load_weights
from fusekit.options import PositiveInt, admits, option_hints
from fusekit.weights_header import read_header

_PICTURED_ROWS, _PICTURED_SOURCES = 4, 4


class Batch(NamedTuple):
    """B stacks in 0..1. The network gets `inputs`, which is B×K×C×H×W."""

    inputs: Tensor
    targets: Tensor | None

    @property
    def sources(self) -> list[Tensor]:
        """K batches of B×C×H×W, as the torch metrics take them."""
        return list(self.inputs.unbind(1))

    @property
    def truth(self) -> Tensor:
        """The ideal fusions, B×C×H×W."""
        if self.targets is None:
            raise InputError(
                "The recipe needs a ground truth, which not every scene has. Train on a data set "
                "that has one, or on photographs with --simulate."
            )
        return self.targets


@dataclass(frozen=True, kw_only=True)
class StackRecipe(BaseRecipe[Batch], TorchFuser):
    """A network that maps B×K×C×H×W stacks to B×C×H×W images, and its loss.

    Write `build_network` and `loss`. The options are those of `BaseRecipe` and `TorchFuser`, and
    these. Of the attributes of `Fuser`, ``luma_only`` gives the network one channel in place of
    three, and ``sources = "any"`` gives it whole stacks in place of pairs.

    Parameters
    ----------
    crop, flip, frames, size, simulate, white
        As for `fusekit.nn.data.Stacks`. Frames that have no roles come in a random order.
    weights
        The file to run as a method. It also sets each option that is not given. In a training,
        the file to start from.

    Attributes
    ----------
    radius
        How far an output pixel looks, in pixels. With it, large images are fused in tiles.

    Examples
    --------
    >>> class Blend(StackRecipe):
    ...     def build_network(self):
    ...         return nn.Sequential(nn.Flatten(1, 2), nn.Conv2d(6, 3, 1))
    ...     def loss(self, fused, batch):
    ...         return (fused - batch.truth).abs().mean()
    >>> from fusekit.nn.training.trainer import train
    >>> weights = train(Blend(steps=2, crop=8, validations=1), "demo_exposure", "blend")
    >>> fusekit.fuse([np.eye(8) / 4, np.eye(8)], Blend(weights=weights)).shape
    (8, 8)
    """

    sources: ClassVar[Literal["any", "pair"]] = "pair"
    radius: ClassVar[int | None] = None

    crop: PositiveInt = 128
    flip: bool = True
    frames: FrameChoice = "random_pair"
    size: PositiveInt | None = None
    simulate: Simulation | None = None
    white: PositiveInt | None = None
    weights: Path | None = None

    def __new__(cls, **given: Any) -> Self:
        recipe = super().__new__(cls)
        vars(recipe)["_given"] = set(given)  # A value that equals the default may be meant.
        return recipe

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.weights and self.weights.is_file():
            trained = read_header(self.weights).get("recipe", {})
            for key, hint in option_hints(type(self)).items():
                if key in trained.keys() - vars(self)["_given"] and admits(hint, trained[key]):
                    vars(self)[key] = trained[key]
            super().__post_init__()

    @property
    def settings(self) -> dict[str, Any]:
        of_fusing = ("device", "precision")
        return {key: value for key, value in super().settings.items() if key not in of_fusing}

    def feed(self, data: Sequence[Data], as_photos: bool) -> Feed:
        if self.simulate and not as_photos:
            require_unrelated(data, "To train on those stacks, leave out --simulate.")
        stacks = self._stacks(data)
        if len(stacks) < 2:
            raise InputError("Training needs at least 2 scenes, as one is held out, but got 1.")
        self._require_batchable(stacks)
        return StackFeed(stacks, all(scene.truth is not None for scene in stacks.scenes))

    def batch_of(self, tensors: dict[str, Tensor], random: RandomStream) -> Batch:
        return Batch(tensors["sources"], tensors.get("truth"))

    def start_network(self) -> nn.Module:
        return self.load_network() if self.weights else self.build_network()

    def check_outputs(self, outputs: Tensor, examples: Batch) -> None:
        if outputs.shape != (wanted := examples.sources[0].shape):
            raise PluginError(
                f"The network of {self.name} returned shape {tuple(outputs.shape)} for stacks of "
                f"{tuple(examples.inputs.shape)}. It must return B×C×H×W: {tuple(wanted)}."
            )

    def pictures(self, outputs: Tensor, examples: Batch) -> dict[str, Tensor]:
        shown = examples.sources[:_PICTURED_SOURCES]
        columns = {f"source {n}": source for n, source in enumerate(shown, start=1)}
        columns["fused"] = outputs
        if examples.targets is not None:
            columns["truth"] = examples.targets
        return {title: images[:_PICTURED_ROWS] for title, images in columns.items()}

    def method(self, weights: Path) -> Self:
        return replace(self, weights=weights)

    def load_network(self) -> nn.Module:
        if not self.weights:
            raise InputError(
                f"{self.name} needs the option weights: the file that `fusekit train` wrote."
            )
        with torch.random.fork_rng(devices=[]):
            network = self.build_network()
        fill(network, load_weights(self.weights, self.name)[0], self.weights)
        return network

    def infer(self, network: nn.Module, stack: Tensor) -> Tensor:
        stacks = stack.expand(-1, 1 if self.luma_only else 3, -1, -1)[None]
        if self.radius is None:
            fused = network(stacks.clone())[0]
        else:
            fused = map_tiles(lambda tiles: network(tiles.clone()), stacks, self.radius)[0]
        fused = fused.float().clamp(0, 1)
        return fused if stack.shape[1] == 3 else fused.mean(dim=0, keepdim=True)

    def _stacks(self, data: Sequence[Data]) -> Stacks:
        try:
            return Stacks(
                data,
                crop=self.crop,
                flip=self.flip,
                color=not self.luma_only,
                frames=self.frames,
                size=self.size,
                simulate=self.simulate,
                task=self.tasks[0] if len(self.tasks) == 1 else None,
                white=self.white,
            )
        except InputError as error:
            if self.simulate or not any(Path(str(each)).exists() for each in data):
                raise
            raise InputError(
                f"{error}\nFor plain photographs, pass --simulate exposure or --simulate focus."
            ) from error

    def _require_batchable(self, stacks: Stacks) -> None:
        """Find from the files' headers, and not hours later, a scene that no batch can hold."""
        counts = {}
        for scene in stacks.scenes:
            headers = Headers(scene.sources)
            counts[len(headers)] = scene.name
            if min(headers.shape[:2]) < self.crop:
                raise InputError(
                    f"The scene {scene.name} is {size_text(headers.pages[0])}, which is too small "
                    f"for a crop of {self.crop}. Set the option crop lower."
                )
        if self.frames == "all" and self.sources == "pair" and counts.keys() - {2}:
            raise InputError(
                f"{self.name} fuses pairs, but {counts[max(counts)]} has {max(counts)} frames. "
                'Set frames=random_pair or frames=extremes, or give the recipe sources = "any".'
            )
        if self.frames == "all" and len(counts) > 1:
            listing = " and ".join(f"{counts[n]} has {n}" for n in (min(counts), max(counts)))
            raise InputError(
                f"A batch needs stacks of one length, but {listing} frames. "
                "Set frames=random_pair or frames=extremes."
            )
