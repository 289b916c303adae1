"""PMGI: fusion by proportional maintenance of gradient and intensity."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.image.color import colorize
from fusekit.typing import Floats
from fusekit_learned.levels import studio_to_rgb, termwise_luma, unrounded_studio_chroma
from fusekit_learned.luma_fuser import GeneralFuser
from fusekit_learned.stretching import min_max
from fusekit_learned.weights import Release, releases_by_task

if TYPE_CHECKING:
    from fusekit_learned.networks.pmgi import Network

RELEASES = releases_by_task(
    "HaoZhang1018/PMGI_AAAI2020",
    "61a85e49a306f5e9cdb05479696ad7c66253f83d",
    exposure=(
        "Code_PMGI/Multi-exp/checkpoint/CGAN_120/CGAN.model-9.data-00000-of-00001",
        "f4593b9ebb63b832cb067512689504a8a0afbba3319f8926748f6ddba7cfd4f7",
    ),
    focus=(
        "Code_PMGI/Multi-focus/checkpoint/CGAN_60/CGAN.model-1.data-00000-of-00001",
        "25ca20b23bede382dd161532049380105ce1532b2d22f3276f142003e5b16d99",
    ),
    infrared=(
        "Code_PMGI/IR_VI/checkpoint/CGAN_120/CGAN.model-1.data-00000-of-00001",
        "005d29cd3fdbf3805369a8372ce3fb15190905db6aed7dee661880776b8cfccf",
    ),
)


@dataclass(frozen=True, kw_only=True)
class PMGI(GeneralFuser):
    """Fuse the luma along a gradient path and an intensity path that exchange features.

    The order of the sources matters. As in the release, batch norm uses the image's own
    statistics and none of its trained parameters, and luma gives green 0.564 instead of 0.504.
    For infrared the release is gray only, so the usual luma and the visible's chroma are taken.

    References
    ----------
    H. Zhang, H. Xu, Y. Xiao, X. Guo, J. Ma, "Rethinking the image fusion: A fast unified image
    fusion network based on proportional maintenance of gradient and intensity", AAAI 2020.
    """

    name: ClassVar[str] = "pmgi"
    title: ClassVar[str] = "PMGI"
    licence: ClassVar[str] = "MIT."
    working_bytes: ClassVar[int] = 65
    releases: ClassVar[Mapping[str, Release]] = RELEASES
    sorts_exposures: ClassVar[bool] = False

    def load_network(self) -> Network:
        from fusekit_learned.networks.pmgi import Network

        return Network(self.fetch_weights())

    def luma(self, source: Image) -> Floats:
        if self.task == "infrared":
            return 2 * super().luma(source) - 1
        return termwise_luma(source, green=0.564) / 127.5 - 1

    def levels(self, output: Floats) -> Floats:
        return min_max(output)

    def colorize(self, luma: Floats, colors: Stack) -> Image:
        if self.task == "infrared":
            return colorize(luma / 255, list(colors), np.uint8)
        return studio_to_rgb(luma, unrounded_studio_chroma(colors))
