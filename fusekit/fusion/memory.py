"""Refuse, from the headers, a fusion that cannot fit in memory."""

import numpy as np

from fusekit.errors import InputError
from fusekit.fuser import Fuser
from fusekit.fusion.apply import streams
from fusekit.image.io.headers import Headers
from fusekit.limits import free_memory

# What the default methods need, beside the frames that are read ahead.
_WORKING_BYTES_PER_PIXEL = 30
_FRAMES_IN_FLIGHT = 4


def require_memory(headers: Headers, fuser: Fuser | None) -> None:
    """Without a fuser, check for a method that streams, as the default ones do."""
    height, width, channels = headers.shape
    needed = height * width * _WORKING_BYTES_PER_PIXEL + _FRAMES_IN_FLIGHT * headers.frame_bytes
    advice = "Fuse smaller frames."
    if fuser and not streams(fuser):
        sample_bytes = np.dtype(fuser.samples or headers.dtype).itemsize
        # The stack, and as much again for the method to work in.
        pixel_bytes = max(2 * channels * sample_bytes, fuser.working_bytes)
        needed += len(headers) * height * width * pixel_bytes
        advice = f"{fuser.name} holds all the frames at once, and the default methods do not."
    if needed > (free := free_memory()):
        raise InputError(
            f"Fusing {len(headers)} frames of {width}x{height} needs about "
            f"{needed / 1e9:.1f} GB of memory, but {free / 1e9:.1f} GB is free. {advice}"
        )
