"""Compiled differences between neighbouring pixels."""

import numpy as np

from fusekit.jit import kernel
from fusekit.typing import Floats, Plane


@kernel
def differentiate(pixels: Floats, centre: float, gradient: Floats) -> None:
    """Fill in dx, dy and their length for each 3×3 window, smoothing across by (1, centre, 1)."""
    for row in range(gradient.shape[1]):
        above, level, below = pixels[row], pixels[row + 1], pixels[row + 2]
        for col in range(gradient.shape[2]):
            falling, rising = below[col + 2] - above[col], above[col + 2] - below[col]
            dx = falling + rising + centre * (level[col + 2] - level[col])
            dy = falling - rising + centre * (below[col + 1] - above[col + 1])
            gradient[0, row, col] = dx
            gradient[1, row, col] = dy
            gradient[2, row, col] = np.sqrt(dx * dx + dy * dy)


@kernel(fastmath={"reassoc"})
def sum_forward_steps(pixels: Plane) -> tuple[float, float]:
    """Sum the Euclidean and the city-block length of the steps to the right and down."""
    euclidean = city_block = 0.0
    for row in range(pixels.shape[0] - 1):
        for col in range(pixels.shape[1] - 1):
            here = np.float64(pixels[row, col])
            dx, dy = pixels[row, col + 1] - here, pixels[row + 1, col] - here
            euclidean += np.sqrt(dx * dx + dy * dy)
            city_block += abs(dx) + abs(dy)
    return euclidean, city_block


@kernel
def compare_edges(
    source: tuple[Floats, Floats],
    fused: tuple[Floats, Floats],
    strength_curve: tuple[float, float],
    angle_curve: tuple[float, float],
    wraps: bool,
    exponents: Floats,
) -> None:
    """Fill in the exponents of the two sigmoids that say how well each edge was kept."""
    (source_strength, source_angle), (fused_strength, fused_angle) = source, fused
    for row in range(exponents.shape[1]):
        for col in range(exponents.shape[2]):
            a, b = source_strength[row, col], fused_strength[row, col]
            ratio = min(a, b) / max(a, b, 1e-300)
            alignment = 1 - abs(source_angle[row, col] - fused_angle[row, col]) * (2 / np.pi)
            alignment = abs(alignment) if wraps else alignment
            exponents[0, row, col] = strength_curve[0] * (strength_curve[1] - ratio)
            exponents[1, row, col] = angle_curve[0] * (angle_curve[1] - alignment)
