"""Keep transparent pixels out of a fusion, whatever the method.

Few methods take a mask, and one that does draws a line where an exposure drops out. So each
transparent pixel is replaced by what the other frames show there, at its own frame's exposure.
"""

from collections.abc import Iterable
from math import ceil

import numpy as np
import scipy

from fusekit.image.arrays import Image, convert
from fusekit.image.io.pages import Raster
from fusekit.image.tones import ToneCurves

OPAQUE = 255
_BLEED_SIDE = 512


def as_raster(pixels: Image, opacity: Image, premultiplied: bool) -> Raster:
    """Pair pixels with their opacity, and overwrite the colours that it hides."""
    alpha = np.ascontiguousarray(convert(opacity, np.uint8))
    if alpha.min() == OPAQUE:
        return Raster(pixels)
    if premultiplied:
        partly = (alpha > 0) & (alpha < OPAQUE)
        colors = convert(pixels[partly], np.float32) / convert(opacity[partly, None], np.float32)
        pixels[partly] = convert(colors.clip(0, 1), pixels.dtype)
    _bleed(pixels, alpha == 0)
    return Raster(pixels, alpha)


def backdrop(rasters: Iterable[Raster]) -> Raster:
    """Complete the first raster from as many of the others as it takes."""
    others = iter(rasters)
    result = next(others)
    while result.alpha is not None and (other := next(others, None)):
        alpha = None if other.alpha is None else np.maximum(result.alpha, other.alpha)
        is_opaque = alpha is None or alpha.min() == OPAQUE
        result = Raster(patched(result, other), None if is_opaque else alpha)
    return result


def patched(raster: Raster, behind: Raster) -> Image:
    """Return the raster's pixels, with those of `behind` showing through at its exposure."""
    if raster.alpha is None:
        return raster.pixels
    cover = OPAQUE if behind.alpha is None else behind.alpha
    curves = ToneCurves(behind.pixels, raster.pixels, np.minimum(raster.alpha, cover) == OPAQUE)
    return replaced(
        raster.pixels, behind.pixels, curves, np.maximum(cover, raster.alpha) - raster.alpha
    )


def replaced(pixels: Image, others: Image, curves: ToneCurves, share: Image) -> Image:
    """Mix in `others`, through the curves, by an H×W uint8 share."""
    where, result = np.nonzero(share), pixels.copy()
    ours, theirs = (convert(each, np.float32) for each in (pixels[where], curves(others[where])))
    mixed = ours + convert(share[where][:, None], np.float32) * (theirs - ours)
    result[where] = convert(mixed, pixels.dtype)
    return result


def _bleed(pixels: Image, hidden: Image) -> None:
    """Give hidden pixels the colour of a visible one nearby, which leaves no edge to sharpen."""
    step = ceil(max(hidden.shape) / _BLEED_SIDE)
    coarse = hidden[::step, ::step]
    if coarse.all():
        pixels[hidden] = 0
        return
    nearest = scipy.ndimage.distance_transform_edt(coarse, None, False, return_indices=True)
    colors = pixels[::step, ::step][tuple(nearest)]
    rows, columns = np.nonzero(hidden)
    pixels[rows, columns] = colors[rows // step, columns // step]
