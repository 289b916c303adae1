"""Refuse, from the headers, a fusion or a scoring that cannot fit in memory."""

from collections.abc import Mapping

import numpy as np

from fusekit.errors import InputError
from fusekit.fuser import Fuser
from fusekit.fusion.apply import streams
from fusekit.image.arrays import size_text
from fusekit.image.io.headers import Headers
from fusekit.limits import free_memory
from fusekit.metric import Metric
from fusekit.picture import MEMO_BYTES, Color

# What the default methods need, beside the frames that are read ahead.
_WORKING_BYTES_PER_PIXEL = 30
_FRAMES_IN_FLIGHT = 4
_FULL_MEMOS, _MEMO_BYTES_PER_SAMPLE = 4, 16


def require_memory(headers: Headers, fuser: Fuser | None) -> None:
    """Without a fuser, check for a method that streams, as the default ones do."""
    needed = _FRAMES_IN_FLIGHT * headers.frame_bytes + _bytes_to_fuse(headers, fuser)
    advice = "Fuse smaller frames."
    if fuser and not streams(fuser):
        advice = f"{fuser.name} holds all the frames at once, and the default methods do not."
    _require_free(needed, "Fusing", headers, advice)


def require_memory_to_score(
    headers: Headers, metrics: Mapping[Metric, Color], fuser: Fuser | None = None
) -> None:
    """Check for a scene in memory, a method's work on it, and then each metric's in turn."""
    height, width, channels = headers.shape
    pictures = len(headers) + 2  # With the result and the truth.
    # The metrics hold each picture again in 8 bits and as planes, and remember features of a few.
    samples = height * width * channels
    held = pictures * (headers.frame_bytes + 2 * samples)
    held += _FULL_MEMOS * min(MEMO_BYTES, _MEMO_BYTES_PER_SAMPLE * samples)
    work = [
        metric.working_bytes * height * width * (channels if color == "side_by_side" else 1)
        for metric, color in metrics.items()
    ]
    most = max([*work, _bytes_to_fuse(headers, fuser) if fuser else 0])
    _require_free(held + most, "Scoring", headers, "Use smaller frames, or fewer workers.")


def _bytes_to_fuse(headers: Headers, fuser: Fuser | None) -> int:
    height, width, channels = headers.shape
    pixel_bytes = _WORKING_BYTES_PER_PIXEL
    if fuser and not streams(fuser):
        # The stack, and as much again for the method to work in.
        stack_bytes = channels * np.dtype(fuser.samples or headers.dtype).itemsize
        pixel_bytes += len(headers) * max(2 * stack_bytes, fuser.working_bytes)
    elif fuser:
        pixel_bytes += 2 * fuser.working_bytes
    return height * width * pixel_bytes


def _require_free(needed: int, activity: str, headers: Headers, advice: str) -> None:
    if needed > (free := free_memory()):
        raise InputError(
            f"{activity} {len(headers)} frames of {size_text(headers)} needs about "
            f"{needed / 1e9:.1f} GB of memory, but {free / 1e9:.1f} GB is free. {advice}"
        )
