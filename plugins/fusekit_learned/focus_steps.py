"""The steps before and after the network that several focus methods share."""

from collections.abc import Sequence

import numpy as np

from fusekit.fuser import Stack
from fusekit.image.arrays import Image, white_level
from fusekit.image.color import weighted_gray
from fusekit.typing import Floats, FocusMap

SMALL_REGION = 0.01  # A smaller share of the image goes to the source that surrounds it.
SCIKIT_IMAGE_GRAY = (0.2125, 0.7154, 0.0721)


def fixed_point_grays(stack: Stack, weights: tuple[int, int, int]) -> Floats:
    """Return K×H×W×1 grays in 0..1. Those of 8-bit sources are rounded to a level first.

    The weights add up to a power of two, at most 2¹⁶, so float32 holds every 8-bit sum exactly.
    """
    shares = [weight / sum(weights) for weight in weights]
    grays = np.empty((*stack.shape[:3], 1), np.float32)
    for slot, source in zip(grays, stack, strict=True):
        gray = weighted_gray(source, shares, np.float32)
        if stack.dtype == np.uint8:
            gray = np.floor(gray + 0.5)
        np.divide(gray, white_level(stack.dtype), out=slot[..., 0])
    return grays


def mirrored_to(stack: Stack, side: int) -> Stack:
    """Extend a stack downwards and to the right, where it is smaller than a network's least."""
    rows, columns = (max(side - length, 0) for length in stack.shape[1:3])
    if not rows and not columns:
        return stack
    return np.pad(stack, [(0, 0), (0, rows), (0, columns), (0, 0)], "symmetric")


def copy_by_map(frames: Sequence[Image] | Stack, focus_map: FocusMap) -> Image:
    """Take each pixel from the frame that the map names."""
    import cv2

    fused = np.empty_like(frames[0])
    for index, frame in enumerate(frames):
        cv2.copyTo(frame, (focus_map == index).view(np.uint8), fused)
    return fused
