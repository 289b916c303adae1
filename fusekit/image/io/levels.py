"""The white level of 16-bit files, which many cameras fill with 10, 12 or 14 bits."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fusekit.errors import InputError
from fusekit.image.arrays import Image, convert
from fusekit.image.io.pages import Page
from fusekit.image.tones import sparse

FULL_WHITE = 65535
SHALLOW_WHITES = tuple(2**bits - 1 for bits in range(8, 16))

_FEWEST_CLIPPED = 4
_LEVELS_BELOW = 4
_OVERSHOOT_SHARE = 0.05

log = logging.getLogger(__name__)


class Peak(NamedTuple):
    """An image's highest level, and whether it piles up there, as where a sensor clipped."""

    level: int
    is_plateau: bool


def peak_of(pixels: Image) -> Peak:
    if (level := int(pixels.max())) not in SHALLOW_WHITES:
        return Peak(level, False)
    at_peak = np.count_nonzero(pixels == level)
    just_below = np.count_nonzero(pixels >= level - _LEVELS_BELOW) - at_peak
    return Peak(level, bool(at_peak >= _FEWEST_CLIPPED and at_peak > just_below))


def white_of(pages: Sequence[Page], peaks: Sequence[Peak], stated: int | None) -> int:
    """Return the white of a scene's 16-bit pages: as stated, as tagged, as clipped, or 65535."""
    highest = max((peak.level for peak in peaks), default=0)
    if stated is not None:
        if highest > stated:
            raise InputError(f"The sources reach the level {highest}, above the white of {stated}.")
        return stated
    if not pages or not all(page.may_be_shallow for page in pages):
        return FULL_WHITE
    tagged = max(page.white or 0 for page in pages)
    if tagged and tagged >= highest:
        white, evidence = tagged, "Their tags say so"
    elif Peak(highest, True) in peaks:
        white, evidence = highest, "They are clipped there"
    else:
        return FULL_WHITE
    if white != FULL_WHITE:
        bits = white.bit_length()
        log.info("The 16-bit files hold %d-bit values: white is %d. %s.", bits, white, evidence)
    return white


def require_white(white: int | None) -> None:
    if white is not None and not (isinstance(white, int) and 1 <= white <= FULL_WHITE):
        raise InputError(f"white must be a whole number from 1 to {FULL_WHITE}, not {white!r}.")


def fills_16_bits(image: Image, white: int, brightnesses: Sequence[float]) -> bool:
    """Tell a result on the full 16-bit scale from one that overshoots its sources' `white`.

    It is on the scale that brings its mean nearer to theirs.
    """
    if image.dtype != np.uint16 or image.max() <= white:
        return False
    samples = sparse(image)
    means = np.array([samples.mean() / FULL_WHITE, samples.clip(max=white).mean() / white]) + 1e-9
    nearest = means.clip(min(brightnesses), max(brightnesses)) + 1e-9
    as_full, as_shallow = np.abs(np.log(means / nearest)).round(2)
    if as_full == as_shallow:
        return bool(np.mean(samples > white) > _OVERSHOOT_SHARE)
    return bool(as_full < as_shallow)


def rescale(image: Image, white: int, new_white: int) -> Image:
    """Move the white level of a 16-bit image, and clip what lies above. Any other is left alone."""
    if white == new_white or image.dtype != np.uint16:
        return image
    levels = np.arange(FULL_WHITE + 1).clip(max=white)
    return convert(levels * (new_white / white / FULL_WHITE), np.uint16)[image]
