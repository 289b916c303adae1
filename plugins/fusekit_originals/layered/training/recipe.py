"""The examples, the loss and the schedule."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fusekit.nn.training.random_stream import RandomStream
from fusekit.nn.training.recipe import Examples, Recipe
from fusekit.nn.weights import fill, load_weights
from fusekit.options import Between, NonNegativeFloat, PositiveFloat
from fusekit.spans import keep_freed_memory
from fusekit_originals.layered.clues import TERMS, study
from fusekit_originals.layered.training.network import Network, widened
from fusekit_originals.layered.training.scenes import random_scene

_SIDE = 128
_TARGETS = [3, 3, 3 * TERMS, 1]  # The truth, the mean, the terms, and the first frame's share.


@dataclass(frozen=True, kw_only=True)
class LayeredRecipe(Recipe):
    """The options of `Recipe`, and these.

    Parameters
    ----------
    map_loss
        The weight of the focus map's cross-entropy.
    ideal
        The share of the layered scenes that follow the α-matte model closely.
    good_enough
        The squared error below which a scene counts for little. One gray level is 1.5e-5.
    rare
        How much more a pixel counts where few others are sharp in its frame, as a twig's do.
    start
        A weights file to go on from.
    """

    name: ClassVar[str] = "layered"
    color: ClassVar[bool] = True
    map_loss: NonNegativeFloat = 1.0
    ideal: Annotated[float, Between(0, 1)] = 0.55
    good_enough: PositiveFloat = 2e-5
    rare: NonNegativeFloat = 0.0
    start: str | None = None

    def build_network(self) -> Network:
        keep_freed_memory()
        network = Network()
        if self.start:
            fill(network, load_weights(Path(self.start), self.name)[0], Path(self.start))
        return network

    def build_optimizer(self, network: torch.nn.Module) -> torch.optim.Optimizer:
        optimizer = super().build_optimizer(network)
        optimizer.register_load_state_dict_post_hook(_accept_former_checkpoint)
        return optimizer

    def examples(self, photos: Tensor, random: RandomStream) -> Examples:
        """Scenes are made on the CPU, each from three photographs of this process's batch."""
        pixels = photos.permute(0, 2, 3, 1).contiguous().cpu().numpy()
        features, targets = [], []
        for index, seed in enumerate(random.below(1 << 23, 3).tolist()):
            three = [pixels[(index + offset) % len(pixels)] for offset in range(3)]
            scene = random_scene(np.random.default_rng(seed), three, _SIDE, self.ideal)
            clues = study(scene.first, scene.second)
            features.append(clues.features)
            images = scene.truth, clues.mean, *clues.terms, scene.share
            targets.append(np.concatenate([image.transpose(2, 0, 1) for image in images]))
        return Examples(
            torch.from_numpy(np.stack(features)).permute(0, 3, 1, 2).to(photos.device),
            torch.from_numpy(np.ascontiguousarray(targets, np.float32)).to(photos.device),
        )

    def loss(self, outputs: Tensor, examples: Examples) -> Tensor:
        """Take each scene's error in logarithms, as PSNR does, so that easy scenes count too."""
        share = examples.targets[:, -1]
        stress = 1 + self.rare * (share - share.mean(dim=(1, 2), keepdim=True)).square()
        stress = stress / stress.mean(dim=(1, 2), keepdim=True)
        error = _squared_errors(outputs, examples, stress[:, None])
        doubt = functional.binary_cross_entropy_with_logits(outputs[:, -1], share, stress)
        return (error / self.good_enough).log1p().mean() + self.map_loss * doubt

    def figures(self, outputs: Tensor, examples: Examples) -> dict[str, float]:
        is_right = (outputs[:, -1] > 0) == (examples.targets[:, -1] > 0.5)
        return {
            "psnr": float(-10 * _squared_errors(outputs, examples).clamp_min(1e-6).log10().mean()),
            "map_accuracy": float(is_right.float().mean()),
        }

    def pictures(self, outputs: Tensor, examples: Examples) -> dict[str, Tensor]:
        truth, mean, terms, share = examples.targets[:4].split(_TARGETS, dim=1)
        return {
            "first": mean + terms[:, :3] / 2,
            "second": mean - terms[:, :3] / 2,
            "fused": _fused(outputs[:4], mean, terms),
            "map": outputs[:4, -1:].sigmoid(),
            "truth": truth,
            "true map": share,
        }


def _accept_former_checkpoint(optimizer: torch.optim.Optimizer) -> None:
    for moments in optimizer.state.values():
        moments.update({name: widened(moment) for name, moment in moments.items()})


def _fused(outputs: Tensor, mean: Tensor, terms: Tensor) -> Tensor:
    weights = outputs[:, :TERMS].contiguous()
    return mean + (weights[:, :, None] * terms.unflatten(1, (TERMS, 3))).sum(dim=1)


def _squared_errors(outputs: Tensor, examples: Examples, stress: Tensor | float = 1) -> Tensor:
    truth, mean, terms, _ = examples.targets.split(_TARGETS, dim=1)
    return (stress * (_fused(outputs, mean, terms) - truth).square()).mean(dim=(1, 2, 3))


_COMPACT = LayeredRecipe(
    steps=24_000,
    batch=8,
    optimizer="muon",
    rate=1.5e-3,
    warmup=0.01,
    clip=5,
    validations=12,
    cpu_precision="bfloat16",
)
_POLISH = replace(
    _COMPACT, steps=10_000, rate=4e-4, map_loss=0.4, ideal=0.85, good_enough=4e-5, seed=1
)
_TWIGS = replace(_POLISH, steps=14_000, rate=7e-4, ideal=0.8, rare=5, seed=2)
PRESETS = {"compact": _COMPACT, "polish": _POLISH, "twigs": _TWIGS}
