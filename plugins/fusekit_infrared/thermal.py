"""What a thermal camera's files look like: gray or in a palette, and often in raw counts."""

import logging
from collections.abc import Sequence

import numpy as np

from fusekit.image.arrays import Image, convert
from fusekit.image.color import TO_CHROMA, TO_LUMA
from fusekit.image.tones import sparse

# Root mean square chroma, in levels. Photographs have about 1 to 55, and a rainbow palette 85.
_GRAY, _RAINBOW = 0.5, 80
# Of that, brightness predicts all but this share in the other palettes, even after JPEG.
_PALETTE_MISFIT = 0.25
_LUMA_BINS = 64
_TAILS = 0.001, 0.999  # Dead pixels lie beyond these.
_MOST_RAW_SPAN = 2**14

log = logging.getLogger("fusekit.infrared")


def has_true_color(image: Image) -> bool:
    """Tell a photograph's colours from gray, and from a palette that only codes one level."""
    if image.shape[2] == 1:
        return False
    colors = convert(sparse(image), np.float32).reshape(-1, 3)
    chroma, bins = 255 * colors @ TO_CHROMA, (colors @ TO_LUMA * (_LUMA_BINS - 1)).astype(int)
    counts = np.bincount(bins).clip(min=1)
    usual = np.transpose([np.bincount(bins, each) / counts for each in chroma.T])
    strength, misfit = (np.linalg.norm(x) / len(x) ** 0.5 for x in (chroma, chroma - usual[bins]))
    return bool(_GRAY < strength < _RAINBOW and misfit > _PALETTE_MISFIT * strength)


def with_counts_stretched(pair: Sequence[Image]) -> list[Image]:
    """Spread a 16-bit infrared image from black to white, if it fills little of that range.

    A scene's temperatures span a few hundred of a sensor's counts, and would fuse as flat gray.
    """
    infrared, visible = pair
    samples = sparse(infrared)
    if infrared.dtype != np.uint16 or not (samples % 257).any():  # It has only 8 bits.
        return [infrared, visible]
    low, high = np.quantile(samples, _TAILS).round()
    if not 0 < high - low < _MOST_RAW_SPAN:
        return [infrared, visible]
    log.info("Stretched the infrared's levels %d to %d, which --no-balance prevents.", low, high)
    levels = (np.arange(2**16) - low) / (high - low)
    return [convert(levels.clip(0, 1), np.uint16)[infrared], visible]
