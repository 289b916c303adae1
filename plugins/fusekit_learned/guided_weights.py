"""What MEFNet and MEFLUT share: weight maps made at low resolution, and enlarged along the luma."""

from collections.abc import Sequence

import numpy as np

from fusekit.filters import box_mean
from fusekit.fuser import Stack
from fusekit.image.arrays import Image, convert
from fusekit.image.color import colorize, luma
from fusekit.typing import Floats

LOW_SIDE = 128
_LEAST_WEIGHT = 1e-8


def resized(source: Image, short_side: int) -> Image:
    """Resize an H×W×C source with Pillow, in 8 bits, as the releases do."""
    from PIL import Image as Pillow

    height, width = (short_side * side // min(source.shape[:2]) for side in source.shape[:2])
    picture = Pillow.fromarray(
        convert(source if source.shape[2] == 3 else source[..., 0], np.uint8)
    )
    return np.asarray(picture.resize((width, height), Pillow.Resampling.BILINEAR))


def fit_lines(weights: Floats, guide: Floats, radius: int, epsilon: float) -> Floats:
    """Fit the weights to the guide around each pixel, and return the slopes and offsets: 2×H×W.

    Unlike the guided filter, this does not average the lines of neighbouring pixels.
    """
    weights, guide = weights.astype(np.float64), guide.astype(np.float64)
    mean, guide_mean = box_mean(weights, radius), box_mean(guide, radius)
    covariance = box_mean(guide * weights, radius) - guide_mean * mean
    slope = covariance / (box_mean(guide**2, radius) - guide_mean**2 + epsilon)
    return np.array([slope, mean - slope * guide_mean], np.float32)


def blend_by_lines(stack: Stack, lines: Sequence[Floats]) -> Image:
    """Weigh each source's luma by its interpolated lines, and its chroma by its magnitude."""
    import cv2

    weighted, total = np.zeros((2, *stack.shape[1:3]), np.float32)
    for source, terms in zip(stack, lines, strict=True):
        full = luma(source)
        slope, offset = (cv2.resize(term, full.shape[::-1]) for term in terms)
        weight = np.abs(slope * full + offset) + _LEAST_WEIGHT
        total += weight
        weighted += weight * full
    fused = np.divide(weighted, total, out=weighted)
    return fused if stack.shape[3] == 1 else colorize(fused, list(stack), stack.dtype)
