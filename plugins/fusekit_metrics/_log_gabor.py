"""Kovesi's bank of log-Gabor filters, on the grid of an image's Fourier transform.

The bank is built in bands of rows, and the latest bands are kept. Images of up to about a megapixel
then share one bank, and larger ones never hold all of theirs.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from math import log
from typing import NamedTuple

import numpy as np

from fusekit.spans import bands
from fusekit.typing import Floats, Plane

SCALES = 4
ORIENTATIONS = np.arange(6) * np.pi / 6

_WAVELENGTHS = 3 * 2.1 ** np.arange(SCALES)
_BANDS_KEPT = 64


class Grid(NamedTuple):
    """The size of an image, and the precision in which it is filtered."""

    shape: tuple[int, ...]
    real: np.dtype[np.floating]


def filter_bands(grid: Grid, angle: float, scales: slice) -> Iterator[tuple[slice, Floats, Floats]]:
    """Yield rows, the radial factor of each scale's filter there, and their angular factor."""
    for band in bands(grid.shape):
        span = band.start, band.stop
        yield band, _radial(grid, span, (scales.start, scales.stop)), _angular(grid, span, angle)


@lru_cache(maxsize=256 * len(ORIENTATIONS))
def noise_gain(grid: Grid, angle: float) -> float:
    """Return white noise's power in all scales' even response, over its power in the finest."""
    summed, finest = np.empty(grid.shape, grid.real), 0.0
    for band, radial, angular in filter_bands(grid, angle, slice(0, SCALES)):
        summed[band] = radial.sum(axis=0) * angular
        finest += ((radial[0] * angular) ** 2).sum(dtype=float)
    # Parseval's theorem: the real part of a response comes from the filter's even part.
    summed += np.roll(summed[::-1, ::-1], 1, axis=(0, 1))
    return np.einsum("ij,ij", summed, summed, dtype=float) / 4 / finest


@lru_cache(maxsize=_BANDS_KEPT)
def _radial(grid: Grid, span: tuple[int, int], scales: tuple[int, int]) -> Floats:
    down, across = _frequencies(_low_pass_axis, grid, span)
    cutoff = (down**2 + across**2) / 0.45**2
    down, across = _frequencies(_axis, grid, span)
    with np.errstate(divide="ignore"):  # The logarithm of 0 leaves the mean with a gain of 0.
        log_radius = np.log(down**2 + across**2) / 2
    detuning = log_radius + np.log(_WAVELENGTHS[slice(*scales), None, None], dtype=grid.real)
    return np.exp(detuning**2 * (-0.5 / log(0.55) ** 2)) * (1 / (1 + cutoff**15))


@lru_cache(maxsize=_BANDS_KEPT * len(ORIENTATIONS))
def _angular(grid: Grid, span: tuple[int, int], angle: float) -> Floats:
    down, across = _frequencies(_axis, grid, span)
    turn = abs(np.arctan2(-down, across) - float(angle))
    return np.exp(np.minimum(turn, 2 * np.pi - turn) ** 2 * (-0.5 / (np.pi / 7.2) ** 2))


def _frequencies(
    axis: Callable[[int], Plane], grid: Grid, span: tuple[int, int]
) -> tuple[Floats, Floats]:
    down, across = map(axis, grid.shape)
    return down[slice(*span), None].astype(grid.real), across.astype(grid.real)


@lru_cache
def _axis(length: int) -> Plane:
    """Return frequencies that reach ±0.5 for odd lengths too."""
    return np.fft.fftfreq(length, (length - length % 2) / length)


@lru_cache
def _low_pass_axis(length: int) -> Plane:
    """Return frequencies that are one bin off for odd lengths, as in the reference code."""
    return np.roll(np.fft.fftfreq(length), -(length % 2))
