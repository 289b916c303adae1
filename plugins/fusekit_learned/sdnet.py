"""SDNet: a small dense network that squeezes two sources into one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.typing import Floats
from fusekit_learned.levels import (
    studio_to_rgb,
    termwise_luma,
    unrounded_studio_chroma,
)
from fusekit_learned.luma_fuser import GeneralFuser
from fusekit_learned.stretching import min_max
from fusekit_learned.weights import Release, releases_by_task

if TYPE_CHECKING:
    from fusekit_learned.networks.sdnet import Network

RELEASES = releases_by_task(
    "HaoZhang1018/SDNet",
    "bf6a2eeed1f723f0fd319b882d2bf38016bf6e55",
    exposure=(
        "Multi_exposure/checkpoint/MEF.model-11.data-00000-of-00001",
        "81fe45422b083a002a842c728f9fa1cf14b32a80e82f120a4e97a1006bfc4e6f",
    ),
    focus=(
        "Multi_focus/checkpoint/MFF.model-19.data-00000-of-00001",
        "1d568798216d6b22ad4e019e70717b950ebf79682a813acc9846c86e8c4e10f0",
    ),
    infrared=(
        "IR_VIS/checkpoint/IRVIS.model-10.data-00000-of-00001",
        "17e4426453f09f3dae7887244f48eed54550bdd584792ac284597ee3713293a0",
    ),
)


@dataclass(frozen=True, kw_only=True)
class SDNet(GeneralFuser):
    """Fuse the luma through one dense branch for each source, and stretch it.

    As in the release, a colour result reads the full-range luma as studio range, which raises its
    contrast.

    References
    ----------
    H. Zhang, J. Ma, "SDNet: A versatile squeeze-and-decomposition network for real-time image
    fusion", International Journal of Computer Vision 129(10), 2021.
    """

    name: ClassVar[str] = "sdnet"
    title: ClassVar[str] = "SDNet"
    licence: ClassVar[str] = "MIT."
    working_bytes: ClassVar[int] = 15
    releases: ClassVar[Mapping[str, Release]] = RELEASES

    def load_network(self) -> Network:
        from fusekit_learned.networks.sdnet import Network

        return Network(self.fetch_weights())

    def luma(self, source: Image) -> Floats:
        return termwise_luma(source, green=0.504) / 127.5 - 1

    def levels(self, output: Floats) -> Floats:
        return min_max(output, ramp=0)  # A ramp would move one value in a thousand.

    def colorize(self, luma: Floats, colors: Stack) -> Image:
        return studio_to_rgb(luma, unrounded_studio_chroma(colors))
