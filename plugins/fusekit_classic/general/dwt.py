"""Fusion in the discrete wavelet domain."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from fusekit.errors import InputError
from fusekit.filters import Region, fill_by_tiles, from_planes
from fusekit.fuser import Stack
from fusekit.image.arrays import Image, white_level
from fusekit.options import PositiveInt
from fusekit.typing import Floats
from fusekit_classic.general.channelwise import ChannelwiseFuser
from fusekit_classic.general.selection import select_consistently, select_strongest
from fusekit_classic.general.wavelets import decompose, reconstruct

# As a share of white, a smaller difference is rounding noise of the transform, and counts as a tie.
_TIE = 4e-12


@dataclass(frozen=True, kw_only=True)
class Dwt(ChannelwiseFuser):
    """Average the wavelet approximations and keep the strongest details.

    Each channel is fused on its own, with symmetric borders. Ties go to the later source.

    Parameters
    ----------
    wavelet
        Any discrete wavelet of PyWavelets.
    levels
        Depth of the transform. Small images get fewer, so that bands keep two samples a side.
    rule
        ``max`` keeps the coefficient of the largest magnitude. ``consistency`` lets each position
        vote for the source with the largest magnitude nearby, and follows the 3×3 majority.
    task
        For ``infrared``, only the luma is fused, and the colour is the visible image's.

    References
    ----------
    H. Li, B. S. Manjunath, S. K. Mitra, "Multisensor image fusion using the wavelet transform",
    Graphical Models and Image Processing 57(3), 1995.
    """

    name: ClassVar[str] = "dwt"
    title: ClassVar[str] = "DWT"
    samples: ClassVar[None] = None
    wavelet: str = "haar"
    levels: PositiveInt = 4
    rule: Literal["max", "consistency"] = "consistency"

    def __post_init__(self) -> None:
        import pywt

        super().__post_init__()
        if self.wavelet not in pywt.wavelist(kind="discrete"):
            raise InputError(
                f"dwt: '{self.wavelet}' is no discrete wavelet. Try haar, db2 or sym4."
            )

    def fuse(self, stack: Stack) -> Image:
        import pywt

        taps, white = pywt.Wavelet(self.wavelet).dec_len, white_level(stack.dtype)
        levels, side = 0, min(stack.shape[1:3])
        while levels < self.levels and side >= 3:
            levels, side = levels + 1, pywt.dwt_coeff_len(side, taps, "symmetric")

        def fuse_window(window: Region) -> Image:
            channels = np.moveaxis(stack[:, *window], -1, 0)
            planes = np.stack([self._fuse_planes(c, levels, _TIE * white) for c in channels])
            # The nudge lifts a half that the transform left just short, so that it rounds up.
            planes += _TIE * white
            return from_planes(planes, stack.dtype)

        return fill_by_tiles(np.empty_like(stack[0]), fuse_window, halo=taps * 2**levels)

    def _fuse_planes(self, planes: Image, levels: int, tie: float) -> Floats:
        if levels == 0:
            return planes.mean(axis=0, dtype=np.float64)
        approximations, details = decompose(planes, self.wavelet)
        select = select_strongest if self.rule == "max" else select_consistently
        fused = reconstruct(
            self._fuse_planes(approximations, levels - 1, tie),
            [select(bands, tie) for bands in details],
            self.wavelet,
        )
        return fused[: planes.shape[1], : planes.shape[2]]
