"""Convolutional sparse coding: filters are K×8×8, K is even, and maps are H×K×W."""

import math

import numpy as np
import scipy

from fusekit.spans import spans
from fusekit.threads import thread_count, thread_map
from fusekit.typing import Floats

_RELAXATION = 1.8
_MAX_PENALTY = 1e9  # While Y is all zeros, ρ grows a hundredfold in each iteration.
_BAND_ROWS = 64  # Fixed, so that sums do not depend on the number of threads.
_LANES = 16  # Rows are filtered in whole vectors of this many samples.


def synthesize(filters: Floats, maps: Floats) -> Floats:
    """Sum the maps, each convolved circularly with its filter."""
    shape = maps.shape[::2]
    spectrum = sum(
        scipy.fft.rfft2(taps, shape) * scipy.fft.rfft2(maps[:, k]) for k, taps in enumerate(filters)
    )
    return scipy.fft.irfft2(spectrum, shape)


def sparse_maps(
    filters: Floats, plane: Floats, sparsity: float, max_iterations: int, tolerance: float = 1e-3
) -> Floats:
    """Minimise ``½ ‖D X − plane‖² + sparsity ‖X‖₁`` over the maps X, where D is `synthesize`.

    This is ADMM with over-relaxation and an adaptive penalty ρ. Its least-squares step is
    ``X = Y − U + Dᵀ c`` with ``c = (plane − D (Y − U)) / (ρ + D Dᵀ)``. So only the single plane
    c needs Fourier transforms: D and Dᵀ are applied directly, and D U follows from D Y.

    References
    ----------
    B. Wohlberg, "Efficient algorithms for convolutional sparse representations", IEEE TIP 25(1),
    2016.
    """
    filters, plane = filters.astype(np.float32), plane.astype(np.float32)
    if _strongest_response(filters, plane) <= sparsity:  # Then X = 0, and 0/0 never converges.
        return np.zeros((len(plane), len(filters), plane.shape[1]), np.float32)
    power = sum(np.abs(scipy.fft.rfft2(taps, plane.shape)) ** 2 for taps in filters)
    state = _State(filters, plane.shape)
    penalty, balance = 100 * sparsity + 0.5, 1 + 18.3 ** (math.log10(sparsity) + 1)
    dy, du = np.zeros((2, *plane.shape), np.float32)
    factor = 1.0
    for iteration in range(max_iterations):
        with scipy.fft.set_workers(thread_count()):
            spectrum = scipy.fft.rfft2(plane - dy + du)
            correction = scipy.fft.irfft2(spectrum / (penalty + power), plane.shape)
        du += _RELAXATION * (plane - penalty * correction) + (1 - _RELAXATION) * dy
        dy, primal, dual = state.advance(correction, 1 / factor, sparsity / penalty)
        if primal <= tolerance and dual <= tolerance:
            break
        factor = _penalty_factor(primal, dual, balance) if iteration else 1.0
        factor = min(factor, _MAX_PENALTY / penalty)
        penalty *= factor
        du = (du - dy) / factor
    return state.into_maps()


def _strongest_response(filters: Floats, plane: Floats) -> float:
    spectrum = scipy.fft.rfft2(plane)
    products = (scipy.fft.rfft2(taps, plane.shape).conj() * spectrum for taps in filters)
    return max(np.abs(scipy.fft.irfft2(product, plane.shape)).max() for product in products)


def _penalty_factor(primal: float, dual: float, balance: float) -> float:
    """Return the change of ρ that moves the ratio of the residuals towards `balance`."""
    if primal > 1.2 * balance * dual:
        return min(math.sqrt(primal / (balance * dual)), 100) if dual else 100
    if dual > 1.2 * primal / balance:
        step = math.sqrt(primal / (balance * dual))
        return max(min(step, 1 / step), 0.01) if primal else 0.01
    return 1.0


class _State:
    """ADMM's Y and U, held as their sum: U is that sum clipped at the last threshold."""

    def __init__(self, filters: Floats, shape: tuple[int, ...]) -> None:
        self._filters, self._reach = filters.reshape(len(filters), -1), filters.shape[1] - 1
        self._sums = np.zeros((shape[0], len(filters), shape[1]), np.float32)
        self._threshold = 0.0

    def advance(
        self, correction: Floats, dual_scale: float, threshold: float
    ) -> tuple[Floats, float, float]:
        """Update X, Y and U. Return D Y, and the relative primal and dual residuals."""
        from fusekit_classic.focus._convolutional_kernels import advance_rows

        (height, width), reach = correction.shape, self._reach
        span = math.ceil(width / _LANES) * _LANES
        wrapped = np.pad(correction, ((0, reach), (0, span + reach - width)), "wrap")
        settings = np.array([self._threshold, dual_scale, threshold, _RELAXATION], np.float32)

        def advance_band(rows: slice) -> tuple[Floats, Floats]:
            sums = self._sums[rows]
            rendered = np.zeros((len(sums) + reach, width + reach), np.float32)
            energies = np.zeros(5)
            advance_rows(sums, wrapped[rows.start :], self._filters, settings, rendered, energies)
            return rendered, energies

        bands = spans(height, _BAND_ROWS)
        parts, energies = zip(*thread_map(advance_band, bands), strict=True)
        self._threshold = threshold
        dy = np.zeros((height + reach, width + reach), np.float32)
        for rows, part in zip(bands, parts, strict=True):
            dy[rows.start : rows.stop + reach] += part
        dy[:reach] += dy[height:]
        dy[:, :reach] += dy[:, width:]
        x, y, u, gap, change = np.sqrt(np.sum(energies, axis=0)).tolist()
        return dy[:height, :width], gap / (max(x, y) or 1), change / (u or 1)

    def into_maps(self) -> Floats:
        """Return Y, in the memory of the state."""
        for row in self._sums:
            row -= row.clip(-self._threshold, self._threshold)
        return self._sums
