"""Metrics that weigh spatial frequencies by the eye's sensitivity to them."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import inf
from typing import TypeAlias

import numpy as np
import scipy

from fusekit.metric import metric
from fusekit.picture import Picture
from fusekit.spans import bands
from fusekit.typing import Floats

from ._gradients import sobel
from ._histograms import stretched
from ._tiles import window_map, window_mean
from ._windows import Window

_OFFSETS = np.arange(-15, 16)
# These follow the normal density, and are not rescaled to sum to 1.
_CENTRE, _SURROUND = (
    Window(np.exp(-0.5 * (_OFFSETS / sigma) ** 2) / (sigma * np.sqrt(2 * np.pi)))
    for sigma in (2, 4)
)
_BLOCK = 16

_Sensitivity: TypeAlias = Callable[[Floats], Floats]


@metric(
    title="Q_{CB}",
    better="higher",
    bounds=(0, 1),
    min_side=2,
    citation="Chen and Blum 2009",
    working_bytes=45,
)
def qcb(fused: Picture, sources: Sequence[Picture]) -> float:
    """Chen and Blum's index, Q_CB: how well perceived local contrast is kept."""

    def total(result: Floats, *originals: Floats) -> float:
        kept, salience = np.zeros((2, *result.shape))
        for contrast in originals:
            larger = np.maximum(contrast, result).clip(min=np.finfo(float).tiny)
            kept += contrast**2 * np.minimum(contrast, result) / larger
            salience += contrast**2
        return (kept / salience).sum()

    contrasts = [_masked_contrast(fused), *(source.cached(_masked_contrast) for source in sources)]
    return window_mean(total, contrasts, side=1)


@metric(
    title="Q_{CV}",
    better="lower",
    bounds=(0, inf),
    min_side=3,
    citation="Chen and Varshney 2007",
    working_bytes=45,
)
def qcv(fused: Picture, sources: Sequence[Picture]) -> float:
    """Chen and Varshney's index, Q_CV: perceived error in the blocks with the strongest edges.

    The sensitivity curve has 0.144 where Mannos and Sakrison's is usually printed with 0.114,
    because published scores were computed that way.
    """

    def squared_error(original: Floats, result: Floats) -> Floats:
        return _block_sums((original - result) ** 2)

    perceived = _perceived(fused)
    error = weight = np.float64(0)
    for source in sources:
        pair = [source.cached(_perceived), perceived]
        # A partial block at the border is divided by the full area too.
        distortion = window_map(squared_error, pair, side=1, step=_BLOCK) / _BLOCK**2
        salience = source.cached(_block_salience)
        error += (salience * distortion).sum()
        weight += salience.sum()
    return error / weight


def _masked_contrast(picture: Picture) -> Floats:
    def masked(cut: Floats) -> Floats:
        contrast = abs(_CENTRE.blur(cut) / _SURROUND.blur(cut) - 1)
        return contrast * contrast**2 / (contrast**2 + 1e-4)

    seen = _filtered(picture, _difference_of_gaussians, margin=_CENTRE.side // 2)
    return window_map(masked, [seen], _CENTRE.side)


def _perceived(picture: Picture) -> Floats:
    return _filtered(picture, _mannos_sakrison)


def _block_salience(picture: Picture) -> Floats:
    def fifth_powers(cut: Floats) -> Floats:
        strength = sobel(cut).strength
        return _block_sums(strength * (strength**2) ** 2)

    return window_map(fifth_powers, [np.pad(picture.cached(stretched), 1)], side=3, step=_BLOCK)


def _block_sums(values: Floats) -> Floats:
    for axis in (1, 0):
        values = np.add.reduceat(values, np.arange(0, values.shape[axis], _BLOCK), axis)
    return values


def _difference_of_gaussians(cycles: Floats) -> Floats:
    passed, inhibited = (np.exp(-((cycles / (15 * cutoff)) ** 2)) for cutoff in (15.3870, 1.3456))
    return passed - 0.7622 * inhibited


def _mannos_sakrison(cycles: Floats) -> Floats:
    frequency = 0.144 / 4 * cycles
    return 2.6 * (0.0192 + frequency) * np.exp(-(frequency**1.1))


def _filtered(picture: Picture, sensitivity: _Sensitivity, margin: int = 0) -> Floats:
    """Stretch a picture, weigh its frequencies by their cycles per image, and add a zero margin.

    Rows are transformed in bands and columns in place, which spares two copies of the image.
    """
    pixels = picture.cached(stretched)
    rows, columns = pixels.shape
    spectrum = np.empty((rows, columns // 2 + 1), np.complex128)
    for band in bands(pixels.shape):
        spectrum[band] = scipy.fft.rfft(pixels[band])
    spectrum = scipy.fft.fft(spectrum, axis=0, overwrite_x=True)
    for band in bands(spectrum.shape):
        spectrum[band] *= _gains(sensitivity, spectrum.shape, band.start, band.stop)
    spectrum = scipy.fft.ifft(spectrum, axis=0, overwrite_x=True)
    result = np.zeros((rows + 2 * margin, columns + 2 * margin))
    inside = result[margin:, margin : margin + columns]
    for band in bands(pixels.shape):
        inside[band] = scipy.fft.irfft(spectrum[band], columns)
    return result


@lru_cache(maxsize=64)
def _gains(sensitivity: _Sensitivity, shape: tuple[int, int], top: int, bottom: int) -> Floats:
    """Return the gain of each bin in a band of rows of a real Fourier transform."""
    rows, across = np.ogrid[top:bottom, : shape[1]]
    return sensitivity(np.sqrt(np.minimum(rows, shape[0] - rows) ** 2 + across**2))
