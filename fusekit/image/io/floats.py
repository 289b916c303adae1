"""The scale of float files, which hold counts, light or an overshoot as often as 0..1."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fusekit.errors import InputError
from fusekit.image.arrays import Image
from fusekit.image.io.pages import Page
from fusekit.threads import thread_map

# Resampling and sharpening leave a picture this far outside 0..1. Counts go much further.
_OVERSHOOT = 0.25
_ROUNDING = 1e-4

log = logging.getLogger(__name__)


class FloatRange(NamedTuple):
    """The values that stand for black and for white in the float files of a stack."""

    black: float = 0
    white: float = 1

    def to_unit(self, pixels: Image) -> Image:
        if self != UNIT:
            pixels = (pixels - self.black) / (self.white - self.black)
        return pixels.clip(0, 1)

    def from_unit(self, image: Image) -> Image:
        return image if self == UNIT else image * (self.white - self.black) + self.black


UNIT = FloatRange()


def float_range(pages: Sequence[Page]) -> FloatRange:
    """Read every float file, and find one scale for all."""
    floats = [page for page in pages if page.path and page.dtype.kind == "f"]
    if not floats:
        return UNIT
    lows, highs = zip(*thread_map(_extremes, floats), strict=True)
    low, high = min(*lows, 0), max(*highs, 1)
    if (excess := max(-low, high - 1)) < _ROUNDING:
        return UNIT
    if excess <= _OVERSHOOT or any(page.is_linear for page in floats):
        log.info("The floats run from %.4g to %.4g, and are clipped to 0..1.", min(lows), high)
        return UNIT
    if len(floats) < len(pages):
        raise InputError(
            f"{floats[0].label} and the other float files run from {low:g} to {high:g}, which is "
            "no scale of the remaining sources. Save all the frames with one sample type."
        )
    log.info("The floats are taken as counts, from %.4g to %.4g.", low, high)
    return FloatRange(low, high)


def _extremes(page: Page) -> tuple[float, float]:
    pixels = page.decode().pixels
    if not np.isfinite(extremes := (float(pixels.min()), float(pixels.max()))).all():
        raise InputError(f"{page.label} holds NaN or infinite values. Replace them first.")
    return extremes
