"""Compiled sliding windows, and the formulas that read their moments.

Indices are unsigned in places, because the check for a negative one stops vectorisation.
"""

from typing import TypeAlias

import numpy as np
from numba import uintp
from numba.extending import overload

from fusekit.jit import kernel
from fusekit.typing import Floats

HalfWindow: TypeAlias = tuple[float, ...]
"""The weights of a symmetric window, from its edge to its centre."""


def _weighted_sum(half: HalfWindow, samples: Floats, first: int, last: int, step: int) -> float:
    """Apply a window to the samples from index `first` to index `last`."""
    raise NotImplementedError("Only compiled code can call this.")


@overload(_weighted_sum, jit_options={"fastmath": {"contract"}, "forceinline": True})
def _unrolled_sum(half, samples, first, last, step):  # type: ignore[no-untyped-def]
    """Recurse while compiling. LLVM leaves a long loop rolled, which is 20 times as slow."""
    if len(half) == 1:
        return lambda half, samples, first, last, step: half[0] * samples[first]
    return lambda half, samples, first, last, step: (
        half[0] * (samples[first] + samples[last])
        + _weighted_sum(half[1:], samples, first + step, last - step, step)
    )


@kernel(fastmath={"contract"})
def blur(pixels: Floats, half: HalfWindow, row_step: int, result: Floats) -> None:
    """Apply a separable window at each position inside `pixels`, on every `row_step`-th row."""
    width, span = uintp(pixels.shape[1]), uintp(2 * len(half) - 2)
    samples, line = pixels.reshape(pixels.size), np.empty(pixels.shape[1])
    for row in range(result.shape[0]):
        top = uintp(row * row_step) * width
        for col in range(width):
            line[col] = _weighted_sum(half, samples, top + col, top + col + span * width, width)
        for col in range(uintp(result.shape[1])):
            result[row, col] = _weighted_sum(half, line, col, col + span, uintp(1))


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
    source_variance: Floats,
    fused_variance: Floats,
    covariance: Floats,
    flat: float,
    visual_noise: float,
    weakest: Floats,
) -> None:
    """Model each window as the source times a gain, plus noise; keep it if the gain is no larger.

    `weakest` holds the gain, and one plus the signal-to-noise ratio with and without the channel.
    """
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
