"""MCCSR-Net: focus measured by the sparse codes of an unrolled optimisation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from fusekit.filters import clean_regions
from fusekit.fuser import FocusMapFuser, Stack
from fusekit.image.arrays import Image
from fusekit.nn.fuser import TorchFuser
from fusekit.typing import Floats, FocusMap
from fusekit_learned.focus_steps import SMALL_REGION, copy_by_map, fixed_point_grays, mirrored_to
from fusekit_learned.weights import Release

if TYPE_CHECKING:
    from torch import Tensor

    from fusekit_learned.networks.mccsr import Network

RELEASE = Release(
    "yuliu316316/CCSR-Net-Fusion",
    "1a340eb1512106dc4befe217205ce459feb2d4f9",
    "models/MCCSR.pth",
    "6d8b5e49f3bfd66aa782a569aae0b6c3457f847693b85de0962955d7b5fc26cd",
)
_PILLOW_GRAY = (19595, 38470, 7471)
_LEAST_SIDE = 4  # The network mirrors three pixels beyond the edge.


@dataclass(frozen=True, kw_only=True)
class MCCSR(FocusMapFuser, TorchFuser):
    """Copy each region from the source whose sparse codes, at two scales, are the stronger.

    Each source has weights of its own, so their order can matter.

    References
    ----------
    K. Zheng, J. Cheng, Y. Liu, "Unfolding coupled convolutional sparse representation for
    multi-focus image fusion", Information Fusion 118, 2025.
    """

    name: ClassVar[str] = "mccsr"
    title: ClassVar[str] = "MCCSR-Net"
    sources: ClassVar[Literal["any", "pair"]] = "pair"
    samples: ClassVar[None] = None
    licence: ClassVar[str] = "Free for research only."
    downloads: ClassVar[bool] = True
    working_bytes: ClassVar[int] = 12

    def load_network(self) -> Network:
        from fusekit_learned.networks.mccsr import Network

        return Network(RELEASE.fetch())

    def infer(self, network: Network, stack: Tensor) -> Tensor:
        return network(stack.transpose(0, 1))[0]

    def fuse_and_map(self, stack: Stack) -> tuple[Image, FocusMap]:
        first_wins = self.focus_scores(stack) > 0
        first_wins = clean_regions(first_wins, SMALL_REGION * first_wins.size, connectivity=4)
        focus_map = (~first_wins).view(np.uint8)
        return copy_by_map(stack, focus_map), focus_map

    def focus_scores(self, pair: Stack) -> Floats:
        """Return a plane that is positive where the first source is the sharper."""
        grays = mirrored_to(fixed_point_grays(pair, _PILLOW_GRAY), _LEAST_SIDE)
        return self.run_network(grays)[: pair.shape[1], : pair.shape[2], 0]
