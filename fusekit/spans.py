"""Cut work into pieces whose temporaries stay in the cache."""

import ctypes
import platform
from functools import cache

_BAND_PIXELS = 96 * 256
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From malloc.h.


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

    That doubles the time of a tile. These are the thresholds to which glibc would rise by itself
    after freeing a large block. It never does once ``MALLOC_TRIM_THRESHOLD_`` is set, as Dask's
    nanny sets it.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)
