"""Colour spaces that a file names without a profile, and the ICC profile that describes each."""

from functools import cache
from typing import NamedTuple

import numpy as np

from fusekit.errors import InputError
from fusekit.image.io.pages import Tags, value_of

_D65 = (0.3127, 0.3290)
_REC_709 = (*_D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_SMPTE_C = (*_D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07)
_P3 = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
# By their numbers in ITU-T H.273, which nclx and cICP share. 2 is "unspecified".
_PRIMARIES = {
    1: _REC_709,
    2: _REC_709,
    6: _SMPTE_C,
    7: _SMPTE_C,
    5: (*_D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*_D65, *_P3),
}
_CURVES: dict[int, float | str] = {
    2: "srgb",
    13: "srgb",
    4: 2.2,
    5: 2.8,
    8: 1.0,
    **dict.fromkeys((1, 6, 14, 15), "video"),
}
_HDR_CURVES = {16: "PQ", 18: "HLG"}
# The power, offset, slope and end of the straight part.
_PIECEWISE = {"srgb": (2.4, 0.055, 12.92, 0.04045), "video": (1 / 0.45, 0.099, 4.5, 0.081)}
_UNCALIBRATED = 0xFFFF


class Space(NamedTuple):
    """The x and y of white, red, green and blue, and a gamma or the name of a curve."""

    primaries: tuple[float, ...] = _REC_709
    curve: float | str = "srgb"

    @property
    def is_srgb(self) -> bool:
        """Programs write gamma 2.2 and rounded primaries when they mean sRGB."""
        is_like = self.curve == "srgb" or (
            isinstance(self.curve, float) and 2.19 < self.curve < 2.21
        )
        return is_like and np.allclose(self.primaries, _REC_709, atol=0.002)


SRGB = Space()
_ADOBE_RGB = Space((*_D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 563 / 256)


def require_sdr(transfer: int, label: str) -> None:
    if transfer in _HDR_CURVES:
        raise InputError(
            f"{label} is an HDR picture with the {_HDR_CURVES[transfer]} curve, which has no white "
            "to fuse towards. Export the frames in SDR, as 16-bit TIFF."
        )


def coded_space(primaries: int, transfer: int, label: str) -> Space:
    """Return the space of an nclx box or a cICP chunk."""
    require_sdr(transfer, label)
    if primaries not in _PRIMARIES or transfer not in _CURVES:
        raise InputError(
            f"{label} is in an unusual colour space: primaries {primaries} and transfer "
            f"{transfer} of ITU-T H.273. Export the frames with an ICC profile."
        )
    return Space(_PRIMARIES[primaries], _CURVES[transfer])


def exif_space(tags: Tags) -> Space:
    """Cameras set to Adobe RGB embed no profile, and say so as the DCF standard has it."""
    named = value_of(tags, "ColorSpace"), value_of(tags, "InteropIndex")
    return _ADOBE_RGB if named == (_UNCALIBRATED, "R03") or named[0] == 2 else SRGB


@cache
def profile_of(space: Space, channels: int) -> bytes:
    import imagecodecs

    gamma, table = None, None
    if isinstance(space.curve, str):
        power, offset, slope, knee = _PIECEWISE[space.curve]
        levels = np.linspace(0, 1, 1024, dtype=np.float32)
        table = np.where(levels < knee, levels / slope, ((levels + offset) / (1 + offset)) ** power)
    else:
        gamma = space.curve
    profile = imagecodecs.cms_profile(
        "gray" if channels == 1 else "rgb",
        whitepoint=space.primaries[:2],
        primaries=None if channels == 1 else space.primaries[2:],
        gamma=gamma,
        transferfunction=table,
    )
    # A fixed date of making, so that equal spaces have equal profiles and results repeat.
    return profile[:24] + np.array([2000, 1, 1, 0, 0, 0], ">u2").tobytes() + profile[36:]
