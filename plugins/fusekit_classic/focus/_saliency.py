"""Sharpness from the structure tensor, as Zhou, Li and Wang define it."""

import math

import numpy as np

from fusekit.filters import gaussian_blur
from fusekit.image.arrays import Image
from fusekit.typing import Floats


def gradient(plane: Image) -> Floats:
    """Return the backward differences along x and y, 2×H×W, with zeros on the outermost pixels."""
    field = np.zeros((2, *plane.shape))
    inner = plane[1:-1, 1:-1]
    np.subtract(inner, plane[1:-1, :-2], out=field[0, 1:-1, 1:-1], dtype=float)
    np.subtract(inner, plane[:-2, 1:-1], out=field[1, 1:-1, 1:-1], dtype=float)
    return field


def structure_saliency(field: Floats, sigma: float) -> Floats:
    """Rate the edges and corners of a gradient field at the scale `sigma`.

    With s₁² and s₂² the tensor's eigenvalues, this is the root of (s₁ + s₂)² + (s₁ − s₂)² / 2.
    """
    gx, gy = field
    radius = math.ceil(6 * sigma) // 2
    xx, xy, yy = (
        gaussian_blur(u * v, sigma, radius, "symmetric") for u, v in ((gx, gx), (gx, gy), (gy, gy))
    )
    return np.sqrt(1.5 * (xx + yy) + np.sqrt(np.abs(xx * yy - xy * xy)))
