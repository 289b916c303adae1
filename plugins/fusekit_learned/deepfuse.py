"""DeepFuse: the first unsupervised network for exposure pairs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.typing import Floats
from fusekit_learned.levels import round_half_up, studio_chroma, studio_luma, to_rgb
from fusekit_learned.luma_fuser import LumaFuser
from fusekit_learned.stretching import min_max
from fusekit_learned.weights import Release

if TYPE_CHECKING:
    from fusekit_learned.networks.deepfuse import Network

RELEASE = Release(
    "KRamPrabhakar/DeepFuse",
    "31c226f807957a7c356391854c6d80586e872166",
    "DF_model_Epoch99.npz",
    "dd6ad74ad6bb91ea083febf49a5ab2af888416e6a3a1ec4b7af07920fdd9b91a",
)
_CLIPPED_SHARE = 0.01
_RAMP_PER_LEVEL = 0.0003  # A wider ramp would fill the gaps in the histogram, and lower `nmi`.
_STUDIO_BLACK, _STUDIO_STEPS, _STEP = 16, 219, 1.164384
_TO_RGB = [[1, 0, 1.596027], [1, -0.391762, -0.812968], [1, 2.017232, 0]]


@dataclass(frozen=True, kw_only=True)
class DeepFuse(LumaFuser):
    """Add the features of two exposures' luma, and decode the sum.

    As in the release, the darkest and the brightest 1% of the result are clipped, and the zero
    padding leaves marks along the border.

    References
    ----------
    K. R. Prabhakar, V. S. Srikar, R. V. Babu, "DeepFuse: A deep unsupervised approach for exposure
    fusion with extreme exposure image pairs", ICCV 2017.
    """

    name: ClassVar[str] = "deepfuse"
    title: ClassVar[str] = "DeepFuse"
    tasks: ClassVar[tuple[str, ...]] = ("exposure",)
    licence: ClassVar[str] = "For research only, and no commercial use."
    working_bytes: ClassVar[int] = 15

    def load_network(self) -> Network:
        from fusekit_learned.networks.deepfuse import Network

        return Network(RELEASE.fetch())

    def luma(self, source: Image) -> Floats:
        return studio_luma(source)

    def levels(self, output: Floats) -> Floats:
        """Clip both tails, and round to the 220 levels of studio range."""
        counts = np.bincount(round_half_up(min_max(output)).astype(np.uint8).ravel())
        shares = counts.cumsum() / output.size
        low, high = np.argmax(shares > _CLIPPED_SHARE), np.argmax(shares >= 1 - _CLIPPED_SHARE)
        curve = np.arange(256) / 255  # As in MATLAB. The scale decides which way exact halves go.
        if low < high:
            curve = ((curve - curve[low]) / (curve[high] - curve[low])).clip(0, 1)
        table = _STEP * (round_half_up(_STUDIO_BLACK + _STUDIO_STEPS * curve) - _STUDIO_BLACK)
        levels = min_max(output, ramp=_RAMP_PER_LEVEL * np.diff(table).max())
        return np.interp(levels, np.arange(256), table)

    def colorize(self, luma: Floats, colors: Stack) -> Image:
        return to_rgb(_TO_RGB, luma, round_half_up(studio_chroma(colors)))
