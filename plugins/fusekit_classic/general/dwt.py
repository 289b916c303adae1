"""Fusion in the discrete wavelet domain."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from fusekit.errors import InputError
from fusekit.fuser import Fuser, Stack
from fusekit.image.arrays import Image, convert, white_level
from fusekit.options import PositiveInt
from fusekit.threads import thread_map

# On the 0..255 scale, a smaller difference is rounding noise of the transform, and counts as a tie.
_TIE = 1e-9


@dataclass(frozen=True, kw_only=True)
class Dwt(Fuser):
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

    References
    ----------
    H. Li, B. S. Manjunath, S. K. Mitra, "Multisensor image fusion using the wavelet transform",
    Graphical Models and Image Processing 57(3), 1995.
    """

    name: ClassVar[str] = "dwt"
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
        def fuse_channel(channel: int) -> Image:
            planes = np.multiply(stack[..., channel], 255 / white_level(stack.dtype), dtype=float)
            # The nudge lifts a half that the transform left just short, so that it rounds up.
            return convert((self._fuse_planes(planes, self.levels) + _TIE) / 255, stack.dtype)

        return np.dstack(thread_map(fuse_channel, range(stack.shape[3])))

    def _fuse_planes(self, planes: NDArray[np.float64], levels: int) -> NDArray[np.float64]:
        import pywt

        height, width = planes.shape[1:]
        if levels == 0 or min(height, width) < 3:
            return planes.mean(axis=0)
        approximations, details = pywt.dwt2(planes, self.wavelet, "symmetric")
        fused = self._fuse_planes(approximations, levels - 1), tuple(map(self._select, details))
        return pywt.idwt2(fused, self.wavelet, "symmetric")[:height, :width]

    def _select(self, bands: NDArray[np.float64]) -> NDArray[np.float64]:
        merit = np.abs(bands) if self.rule == "max" else _votes_nearby(np.abs(bands))
        return np.take_along_axis(bands, _last_greatest(merit)[None], axis=0)[0]


def _votes_nearby(magnitudes: NDArray[np.float64]) -> NDArray[np.float64]:
    import scipy.ndimage

    extended = np.pad(magnitudes, ((0, 0), (1, 1), (1, 1)), mode="reflect")
    activity = scipy.ndimage.maximum_filter(extended, (1, 3, 3), mode="nearest")
    votes = _last_greatest(activity) == np.arange(len(magnitudes))[:, None, None]
    return scipy.ndimage.convolve(votes.astype(float), np.ones((1, 3, 3)))[:, 1:-1, 1:-1]


def _last_greatest(merit: NDArray[np.float64]) -> NDArray[np.intp]:
    return len(merit) - 1 - (merit > merit.max(axis=0) - _TIE)[::-1].argmax(axis=0)
