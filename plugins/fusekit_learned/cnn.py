"""Multi-focus fusion by a Siamese patch classifier."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from fusekit.filters import Mask, clean_regions, feathered_blend, guided_filter, spread, unit_gray
from fusekit.fuser import FocusMapFuser, Stack
from fusekit.image.arrays import Image
from fusekit.nn.fuser import TorchFuser
from fusekit.typing import Floats, FocusMap
from fusekit_learned.focus_steps import SMALL_REGION
from fusekit_learned.weights import OUR_LICENCE, shipped

if TYPE_CHECKING:
    from torch import Tensor

    from fusekit_learned.networks.cnn import Network

PATCH, STRIDE = 16, 2
_FEATHER_RADIUS, _FEATHER_EPSILON = 8, 0.1


@dataclass(frozen=True, kw_only=True)
class CNN(FocusMapFuser, TorchFuser):
    """Classify patches as sharp or blurred, with weights trained by this project.

    Parameters
    ----------
    weights
        A file from ``fusekit train cnn``, or the authors' ``cnnmodel.mat``.

    References
    ----------
    Y. Liu, X. Chen, H. Peng, Z. Wang, "Multi-focus image fusion with a deep convolutional neural
    network", Information Fusion 36, 2017.
    """

    name: ClassVar[str] = "cnn"
    title: ClassVar[str] = "CNN"
    retrained: ClassVar[bool] = True
    sources: ClassVar[Literal["any", "pair"]] = "pair"
    samples: ClassVar[None] = None
    min_side: ClassVar[int] = PATCH
    licence: ClassVar[str] = OUR_LICENCE
    weights: Path | None = None

    def load_network(self) -> Network:
        from fusekit_learned.networks.cnn import load

        return load(self.weights or shipped(self.name))

    def infer(self, network: Network, stack: Tensor) -> Tensor:
        return network.forward_in_tiles(stack.transpose(0, 1))[0].float().sigmoid()

    def fuse_and_map(self, stack: Stack) -> tuple[Image, FocusMap]:
        first_wins = self.focus_scores(stack) > 0.5
        first_wins = clean_regions(first_wins, math.ceil(SMALL_REGION * first_wins.size))
        fused = feathered_blend(stack, first_wins, _feather, 2 * _FEATHER_RADIUS)
        return fused, (~first_wins).view(np.uint8)

    def focus_scores(self, pair: Stack) -> Floats:
        """Return, for each pixel, the first source's mean score in the patches that cover it."""
        grays = np.stack([unit_gray(source) for source in pair])
        scores = self.run_network(grays[..., None])[..., 0].astype(np.float64)
        cells = PATCH // STRIDE
        means = spread(scores, cells) / spread(np.ones_like(scores), cells)
        return means.repeat(STRIDE, axis=1).repeat(STRIDE, axis=0)[: len(pair[0]), : pair.shape[2]]


def _feather(first_wins: Mask, first: Image, second: Image) -> Floats:
    guide = unit_gray(np.where(first_wins[..., None], first, second), np.float64)
    return guided_filter(guide, first_wins.astype(np.float64), _FEATHER_RADIUS, _FEATHER_EPSILON)
