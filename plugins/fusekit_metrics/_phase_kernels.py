"""Compiled steps of phase congruency. Responses are indexed by scale, row and column."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fusekit.jit import kernel
from fusekit.typing import Floats

Complexes: TypeAlias = NDArray[np.complexfloating]


@kernel
def apply_filters(
    spectrum: Complexes, top: int, radial: Floats, angular: Floats, responses: Complexes
) -> None:
    """Multiply the spectrum, from row `top` on, by a band of each scale's filter."""
    for row in range(angular.shape[0]):
        for scale in range(radial.shape[0]):
            bins, filtered = spectrum[top + row], responses[scale, top + row]
            for col in range(angular.shape[1]):
                gain = radial[scale, row, col] * angular[row, col]
                filtered[col] = complex(bins[col].real * gain, bins[col].imag * gain)


@kernel(inline="always")
def _power(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@kernel(inline="always")
def _in_phase(z: complex, mean: complex) -> float:
    """Return the part of `z` along `mean`, less the part across it, times the length of `mean`."""
    along = z.real * mean.real + z.imag * mean.imag
    return along - abs(z.imag * mean.real - z.real * mean.imag)


@kernel
def finest_power(responses: Complexes, power: Floats) -> None:
    for row in range(power.shape[0]):
        for col in range(power.shape[1]):
            power[row, col] = _power(responses[0, row, col])


@kernel(fastmath={"contract"})
def local_energy(responses: Complexes, top: int, epsilon: float, result: Floats) -> None:
    """Fill in energy, amplitude and an exponent, from row `top` on.

    The exponent is that of the sigmoid which discounts pixels where few scales respond.
    """
    for row in range(result.shape[1]):
        first, second = responses[0, top + row], responses[1, top + row]
        third, fourth = responses[2, top + row], responses[3, top + row]
        for col in range(result.shape[2]):
            a, b, c, d = first[col], second[col], third[col], fourth[col]
            total = a + b + c + d
            energy = _in_phase(a, total) + _in_phase(b, total)
            energy += _in_phase(c, total) + _in_phase(d, total)
            sizes = np.sqrt(_power(a)), np.sqrt(_power(b)), np.sqrt(_power(c)), np.sqrt(_power(d))
            amplitude = sizes[0] + sizes[1] + sizes[2] + sizes[3]
            largest = max(sizes[0], sizes[1], sizes[2], sizes[3])
            result[0, row, col] = energy / (np.sqrt(_power(total)) + epsilon)
            result[1, row, col] = amplitude
            result[2, row, col] = 10 * (0.5 - amplitude / (4 * (largest + epsilon)))


@kernel
def add_orientation(terms: Floats, threshold: float, angle: float, top: int, sums: Floats) -> None:
    """Add energy, amplitude, and squared congruency times 1, cos 2θ and sin 2θ, from row `top` on.

    `terms` is the result of `local_energy`, with its exponent raised.
    """
    cosine, sine = np.cos(2 * angle), np.sin(2 * angle)
    square = np.empty(terms.shape[2])
    for row in range(terms.shape[1]):
        for col in range(terms.shape[2]):
            energy = max(terms[0, row, col] - threshold, 0.0) / (1 + terms[2, row, col])
            square[col] = (energy / terms[1, row, col]) ** 2
            sums[0, top + row, col] += energy
            sums[1, top + row, col] += terms[1, row, col]
        for col in range(terms.shape[2]):
            sums[2, top + row, col] += square[col]
            sums[3, top + row, col] += square[col] * cosine
            sums[4, top + row, col] += square[col] * sine


@kernel
def keep_best_correlation(
    covariance: Floats, first: Floats, second: Floats, mask: Floats, epsilon: float, best: Floats
) -> None:
    """Raise `best` to the masked correlation, given the variances `first` and `second`."""
    for row in range(best.shape[0]):
        for col in range(best.shape[1]):
            spread = np.sqrt(abs(first[row, col] * second[row, col]))
            correlation = mask[row, col] * (covariance[row, col] + epsilon) / (spread + epsilon)
            best[row, col] = np.maximum(best[row, col], correlation)
