"""ReFusion: a transformer that was trained with a learned loss."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.typing import Floats
from fusekit_learned.levels import (
    is_neutral,
    to_rgb,
    weigh_channels,
)
from fusekit_learned.luma_fuser import GeneralFuser
from fusekit_learned.stretching import UNROUNDED, min_max
from fusekit_learned.weights import NO_LICENCE, Release, releases_by_task

if TYPE_CHECKING:
    from fusekit_learned.networks.refusion import Network

RELEASES = releases_by_task(
    "HaowenBai/ReFusion",
    "54b733420e67042aa6ddd146ec3edef902122930",
    exposure=(
        "models/ReFusion_MEIF.pth",
        "6815d372069b2b96a59c02dff31d42d7d5604c5507227c5b6801d967832461d4",
    ),
    focus=(
        "models/ReFusion_MFIF.pth",
        "0ba2c1070a37e3a067afa66c39eae7e96e782d9261afcab454af069c460221f2",
    ),
    infrared=(
        "models/ReFusion_IVIF.pth",
        "1b8358d8dab5e95c9d3f668782abda85359685669444946001ac41ea96891b2c",
    ),
)
_LUMA = np.array([0.299, 0.587, 0.114])
_CHROMA = [0.564 * ([0, 0, 1] - _LUMA), 0.713 * ([1, 0, 0] - _LUMA)]
_TO_RGB = [[1, 0, 1.403], [1, -0.344, -0.714], [1, 1.773, 0]]


@dataclass(frozen=True, kw_only=True)
class ReFusion(GeneralFuser):
    """Fuse the luma by attention between the channels of both sources, and stretch it.

    References
    ----------
    H. Bai, Z. Zhao, J. Zhang, Y. Wu, L. Deng, Y. Cui, B. Jiang, S. Xu, "ReFusion: Learning image
    fusion from reconstruction with learnable loss via meta-learning", International Journal of
    Computer Vision 133(5), 2025.
    """

    name: ClassVar[str] = "refusion"
    title: ClassVar[str] = "ReFusion"
    licence: ClassVar[str] = NO_LICENCE
    working_bytes: ClassVar[int] = 70
    releases: ClassVar[Mapping[str, Release]] = RELEASES

    def load_network(self) -> Network:
        from fusekit_learned.networks.refusion import Network

        return Network(self.fetch_weights())

    def color_sources(self, pair: Stack) -> Stack:
        """A source that is gray throughout leaves the colour to the other."""
        colors = super().color_sources(pair)
        return colors[[not is_neutral(source) for source in colors]]

    def levels(self, output: Floats) -> Floats:
        return min_max(output, UNROUNDED)

    def colorize(self, luma: Floats, colors: Stack) -> Image:
        chromas = weigh_channels(colors, _CHROMA)
        if len(chromas) == 1:
            return to_rgb(_TO_RGB, luma, chromas[0])
        # The release's 0.5 is meant for a scale of 0..1. It tints neutral pixels by a level.
        weights = np.abs(chromas)
        fused = (weights * (chromas + 0.5)).sum(axis=0) / (weights.sum(axis=0) + 1e-4) - 0.5
        return to_rgb(_TO_RGB, luma, fused)
