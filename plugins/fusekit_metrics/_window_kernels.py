"""Compiled sliding windows, and the formulas that read their moments.

Indices are unsigned in places, because the check for a negative one stops vectorisation.
"""

import numpy as np
from numba import uintp

from fusekit.jit import kernel

from ._tiles import Floats, Plane


@kernel(inline="always")
def _filter_line(samples: Plane, start: int, step: int, weights: Floats, line: Floats) -> None:
    """Set ``line[i]`` to the sum of ``weights[t] * samples[start + i + t * step]``.

    The weights are symmetric and odd in number. Each pass adds three pairs of them: a fixed
    amount of work vectorises, and one compiled loop serves windows of every size.
    """
    middle = len(weights) // 2
    centre = uintp(start + middle * step)
    for reach in range(0, middle + 1, 3):
        mid, far = min(reach + 1, middle), min(reach + 2, middle)
        w0 = weights[middle + reach] * (0.5 if reach == 0 else 1.0)
        w1 = weights[middle + mid] if mid > reach else 0.0
        w2 = weights[middle + far] if far > mid else 0.0
        d0, d1, d2 = uintp(reach * step), uintp(mid * step), uintp(far * step)
        for i in range(uintp(len(line))):
            at = centre + i
            line[i] = (
                (line[i] if reach else 0.0)
                + w0 * (samples[at - d0] + samples[at + d0])
                + w1 * (samples[at - d1] + samples[at + d1])
                + w2 * (samples[at - d2] + samples[at + d2])
            )


@kernel(fastmath={"contract"})
def blur(pixels: Floats, weights: Floats, row_step: int, result: Floats) -> None:
    """Apply a separable window at each position inside `pixels`, on every `row_step`-th row."""
    width = pixels.shape[1]
    samples, line = pixels.reshape(pixels.size), np.empty(width)
    for row in range(result.shape[0]):
        _filter_line(samples, row * row_step * width, width, weights, line)
        _filter_line(line, 0, 1, weights, result[row])


@kernel
def centre_products(
    products: Floats, first_mean: Floats, second_mean: Floats, floor: float
) -> None:
    """Turn local means of products into covariances, and those below `floor` in size into 0."""
    for row in range(products.shape[0]):
        for col in range(products.shape[1]):
            covariance = products[row, col] - first_mean[row, col] * second_mean[row, col]
            products[row, col] = 0.0 if abs(covariance) < floor else covariance


@kernel
def compare_windows(
    means: tuple[Floats, Floats],
    variances: tuple[Floats, Floats],
    covariance: Floats,
    stabilisers: tuple[float, float],
    result: Floats,
) -> None:
    """Fill in SSIM, and its factor for contrast and structure."""
    c1, c2 = stabilisers
    for row in range(covariance.shape[0]):
        for col in range(covariance.shape[1]):
            x, y = means[0][row, col], means[1][row, col]
            variance = variances[0][row, col] + variances[1][row, col]
            structure = (2 * covariance[row, col] + c2) / (variance + c2)
            result[0, row, col] = (2 * x * y + c1) / (x * x + y * y + c1) * structure
            result[1, row, col] = structure


@kernel
def keep_weakest_channel(
    source_variance: Floats, fused_variance: Floats, covariance: Floats, weakest: Floats
) -> None:
    """Model each window as the source times a gain, plus noise; keep it if the gain is no larger.

    `weakest` holds the gain, and one plus the signal-to-noise ratio with and without the channel.
    """
    flat, visual_noise = 1e-10, 0.005 * 255**2
    for row in range(covariance.shape[0]):
        for col in range(covariance.shape[1]):
            sent, received = source_variance[row, col], fused_variance[row, col]
            shared = covariance[row, col]
            sent = 0.0 if sent < flat else sent
            is_linked = (sent > 0) & (received >= flat) & (shared > 0)
            gain = shared / (sent + flat) if is_linked else 0.0
            noise = max(received - gain * shared, flat)
            if gain <= weakest[0, row, col]:
                weakest[0, row, col] = gain
                weakest[1, row, col] = 1 + gain * gain * sent / (noise + visual_noise)
                weakest[2, row, col] = 1 + sent * (1 / visual_noise)
