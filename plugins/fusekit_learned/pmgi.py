"""PMGI: fusion by proportional maintenance of gradient and intensity."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from fusekit.errors import InputError
from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.image.color import fuse_chroma
from fusekit.typing import Floats
from fusekit_learned.levels import round_half_up, studio_to_rgb, weigh_channels
from fusekit_learned.stretching import StretchingFuser, min_max
from fusekit_learned.weights import Release

if TYPE_CHECKING:
    from torch import Tensor

    from fusekit_learned.networks.pmgi import Network

_ORIGIN = "HaoZhang1018/PMGI_AAAI2020", "61a85e49a306f5e9cdb05479696ad7c66253f83d"
RELEASES = {
    "exposure": Release(
        *_ORIGIN,
        "Code_PMGI/Multi-exp/checkpoint/CGAN_120/CGAN.model-9.data-00000-of-00001",
        "f4593b9ebb63b832cb067512689504a8a0afbba3319f8926748f6ddba7cfd4f7",
    ),
    "focus": Release(
        *_ORIGIN,
        "Code_PMGI/Multi-focus/checkpoint/CGAN_60/CGAN.model-1.data-00000-of-00001",
        "25ca20b23bede382dd161532049380105ce1532b2d22f3276f142003e5b16d99",
    ),
}
_LUMA_TERMS = [round_half_up(weight * np.arange(256.0)) for weight in (0.257, 0.564, 0.098)]
_CHROMA = [[-0.148, -0.291, 0.439], [0.439, -0.368, -0.071]]


@dataclass(frozen=True, kw_only=True)
class PMGI(StretchingFuser):
    """Fuse the luma along a gradient path and an intensity path that exchange features.

    The order of the sources matters. As in the release, batch norm uses the image's own
    statistics and none of its trained parameters, and luma gives green 0.564 instead of 0.504.

    Parameters
    ----------
    task
        Each task has its own weights.

    References
    ----------
    H. Zhang, H. Xu, Y. Xiao, X. Guo, J. Ma, "Rethinking the image fusion: A fast unified image
    fusion network based on proportional maintenance of gradient and intensity", AAAI 2020.
    """

    name: ClassVar[str] = "pmgi"
    title: ClassVar[str] = "PMGI"
    licence: ClassVar[str] = "MIT."
    working_bytes: ClassVar[int] = 65
    task: Literal["exposure", "focus"] | None = None

    def load_network(self) -> Network:
        from fusekit_learned.networks.pmgi import Network

        if self.task is None:
            raise InputError("pmgi has weights for each task. Set the task: exposure or focus.")
        return Network(RELEASES[self.task].fetch())

    def luma(self, pair: Stack) -> Floats:
        if pair.shape[3] == 1:
            return pair[..., 0] / 127.5 - 1
        terms = (table.take(pair[..., channel]) for channel, table in enumerate(_LUMA_TERMS))
        return np.minimum(16 + sum(terms), 255) / 127.5 - 1

    def infer(self, network: Network, stack: Tensor) -> Tensor:
        return network(stack.transpose(0, 1))[0]

    def stretch(self, output: Floats) -> Floats:
        return min_max(output)

    def colorize(self, luma: Floats, pair: Stack) -> Image:
        return studio_to_rgb(luma, fuse_chroma(weigh_channels(pair, _CHROMA).swapaxes(0, 1)))
