"""Cut work into pieces whose temporaries stay in the cache."""

from functools import cache

import numpy as np

_BAND_PIXELS = 96 * 256


def spans(length: int, longest: int) -> list[slice]:
    """Cover ``range(length)`` with slices of one length, and a shorter last one.

    >>> spans(5, longest=3)
    [slice(0, 3, None), slice(3, 5, None)]
    """
    return [slice(start, min(start + longest, length)) for start in range(0, length, longest)]


def bands(shape: tuple[int, ...], pixels: int = _BAND_PIXELS) -> list[slice]:
    """Cover the rows of an H×W image with bands of about this many pixels.

    >>> len(bands((100, 50), pixels=1000))
    5
    """
    return spans(shape[0], max(pixels // shape[1], 1))


@cache
def keep_freed_memory() -> None:
    """Stop glibc from returning each tile's temporaries to the system, only to fault them in again.

    That doubles the time of a tile. glibc keeps up to twice the largest block that it has freed,
    counting blocks of up to 32 MiB. This one is never touched, so it costs nothing.
    """
    np.empty(31 << 20, np.uint8)
