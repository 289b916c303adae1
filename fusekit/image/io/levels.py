"""The white level of 16-bit files, which many cameras fill with 10, 12 or 14 bits."""

import logging
from collections.abc import Iterable, Sequence
from typing import SupportsInt

import numpy as np

from fusekit.image.arrays import Image, convert
from fusekit.image.io.pages import Page

FULL_WHITE = 65535

log = logging.getLogger(__name__)


def white_of(pages: Sequence[Page], peaks: Iterable[SupportsInt]) -> int:
    """Return the smallest 2ⁿ − 1 that holds a stack of 16-bit files, given each one's peak."""
    if not all(page.may_be_shallow for page in pages):
        return FULL_WHITE
    white = (1 << max(max(map(int, peaks)).bit_length(), 8)) - 1
    if white != FULL_WHITE:
        log.info("The 16-bit files hold %d-bit values: white is %d.", white.bit_length(), white)
    return white


def rescale(image: Image, white: int, new_white: int) -> Image:
    """Move the white level of a 16-bit image. Any other is left as it is."""
    if white == new_white or image.dtype != np.uint16:
        return image
    return convert(np.arange(white + 1) * (new_white / white / FULL_WHITE), np.uint16)[image]
