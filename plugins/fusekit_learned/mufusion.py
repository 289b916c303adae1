"""MUFusion: an encoder and a decoder that were trained against their own earlier results."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.typing import Floats
from fusekit_learned.levels import (
    to_rgb,
    weigh_channels,
)
from fusekit_learned.luma_fuser import GeneralFuser
from fusekit_learned.stretching import min_max
from fusekit_learned.weights import Release, releases_by_task

if TYPE_CHECKING:
    from fusekit_learned.networks.mufusion import Network

RELEASES = releases_by_task(
    "AWCXV/MUFusion",
    "223134e6317081bbf57cf51d175e93b386bb7602",
    exposure=(
        "multi-exposure/models/Final.model",
        "d48691ab1f3e2ae64d381bfd6d3cc85554936c30de3fbc6fcd3a5820e1791575",
    ),
    focus=(
        "multi-focus/models/Final.model",
        "2c1bcfb97a27d9f8f2fe52c907b821d0e01cf5d50ad7e2cbb04014baa0b5d491",
    ),
    infrared=(
        "ir_vis/models/RoadScene.model",
        "8c358e4869092fb0bb553947674ee1b04bfffe06eb200354c3a62ee005f093fd",
    ),
)
_CHROMA = [[-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]]
_TO_RGB = [[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]]


@dataclass(frozen=True, kw_only=True)
class MUFusion(GeneralFuser):
    """Fuse the luma in overlapping patches of 128×128 pixels.

    As in the release, a gray result is stretched and a colour one is not.

    References
    ----------
    C. Cheng, T. Xu, X.-J. Wu, "MUFusion: A general unsupervised image fusion network based on
    memory unit", Information Fusion 92, 2023.
    """

    name: ClassVar[str] = "mufusion"
    title: ClassVar[str] = "MUFusion"
    licence: ClassVar[str] = "MIT."
    working_bytes: ClassVar[int] = 15
    releases: ClassVar[Mapping[str, Release]] = RELEASES

    def load_network(self) -> Network:
        from fusekit_learned.networks.mufusion import Network

        return Network(self.fetch_weights())

    def trained_on(self) -> tuple[str, ...]:
        return ("roadscene",) if self.task == "infrared" else ()

    def levels(self, output: Floats) -> Floats:
        return 255 * output

    def gray_levels(self, output: Floats) -> Floats:
        return min_max(output)

    def colorize(self, luma: Floats, colors: Stack) -> Image:
        chromas = weigh_channels(colors, _CHROMA)
        weights = 128 - chromas  # The release takes 128 for neutral, though its own neutral is 0.
        return to_rgb(_TO_RGB, luma, (weights * chromas).sum(axis=0) / weights.sum(axis=0))
