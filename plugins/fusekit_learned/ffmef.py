"""FFMEF: fusion by filters that a small network predicts for each pixel."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.image.color import fuse_chroma
from fusekit.typing import Floats
from fusekit_learned.levels import (
    to_rgb,
    weigh_channels,
)
from fusekit_learned.luma_fuser import GeneralFuser
from fusekit_learned.weights import Release, releases_by_task

if TYPE_CHECKING:
    from fusekit_learned.networks.ffmef import Network

RELEASES = releases_by_task(
    "keviner1/FFMEF",
    "f5c651ed322e0b5bca1e077796aeb06bb572e22e",
    exposure=("ckp/mef.pth", "b394fbacaab3fe163cbe8096d4f4b25fa399e17620e76dc19ac8a784f83e4cf4"),
    focus=("ckp/mff.pth", "c85073008a323b301db9fbff6273f601298d16df082aa2fbe2072709ae6db0c8"),
    infrared=("ckp/vif.pth", "4a7284997bb3323685661e16dba8b6a4dd9b844962121f8a2e55f05f13c799f5"),
)
# MFIFB holds the pairs of Lytro and of MFFW.
_TRAINED_ON = {"focus": ("mfifb", "lytro", "mffw2"), "infrared": ("vifb",)}
_LUMA = [0.256789, 0.504129, 0.097906]
_CHROMA = [[-0.148223, -0.290992, 0.439215], [0.439215, -0.367789, -0.071426]]
_TO_RGB = [[1, 0, 1.596027], [1, -0.391762, -0.812969], [1, 2.017230, 0]]
_STUDIO_BLACK, _STUDIO_STEP = 16, 1.164383


@dataclass(frozen=True, kw_only=True)
class FFMEF(GeneralFuser):
    """Filter each source's luma by kernels that vary from pixel to pixel, and add the results.

    The focus weights were trained on the pairs of MFIFB, and the infrared ones on those of VIFB.
    As in the release, results are rounded down.

    References
    ----------
    K. Zheng, J. Huang, H. Yu, F. Zhao, "Efficient multi-exposure image fusion via filter-dominated
    fusion and gradient-driven unsupervised learning", CVPR Workshops, 2023.
    """

    name: ClassVar[str] = "ffmef"
    title: ClassVar[str] = "FFMEF"
    licence: ClassVar[str] = "MIT."
    working_bytes: ClassVar[int] = 75
    releases: ClassVar[Mapping[str, Release]] = RELEASES

    def load_network(self) -> Network:
        from fusekit_learned.networks.ffmef import Network

        return Network(self.fetch_weights())

    def trained_on(self) -> tuple[str, ...]:
        return _TRAINED_ON.get(self.task or "", ())

    def luma(self, source: Image) -> Floats:
        weights = _LUMA if source.shape[2] == 3 else [sum(_LUMA)]
        return (_STUDIO_BLACK + weigh_channels(source, weights)) / 255

    def levels(self, output: Floats) -> Floats:
        return _STUDIO_STEP * (255 * output.clip(0, 1) - _STUDIO_BLACK)

    def gray_levels(self, output: Floats) -> Floats:
        return np.floor(self.levels(output))

    def colorize(self, luma: Floats, colors: Stack) -> Image:
        """Half a level less turns rounding into rounding down."""
        return to_rgb(_TO_RGB, luma - 0.5, fuse_chroma(weigh_channels(colors, _CHROMA)))
