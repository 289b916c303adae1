"""Metrics that weigh spatial frequencies by the eye's sensitivity to them."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import inf
from typing import TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray

from fusekit.filters.tiles import with_halo
from fusekit.metric import metric
from fusekit.picture import Picture
from fusekit.spans import bands, spans
from fusekit.typing import Floats

from ._gradients import sobel
from ._histograms import stretched, stretched_levels
from ._tiles import window_map, window_mean
from ._windows import Window

_OFFSETS = np.arange(-15, 16)
# These follow the normal density, and are not rescaled to sum to 1.
_CENTRE, _SURROUND = (
    Window(np.exp(-0.5 * (_OFFSETS / sigma) ** 2) / (sigma * np.sqrt(2 * np.pi)))
    for sigma in (2, 4)
)
_BLOCK = 16
_HIGHEST_PASSED = 1400  # Cycles per image. Beyond, qcb's gain is lost in rounding.
_ROWS_AT_ONCE, _PIXELS_AT_ONCE = 288, 1 << 16

_Sensitivity: TypeAlias = Callable[[Floats, Floats], Floats]
_Spectra: TypeAlias = NDArray[np.complex128]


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
            square = contrast**2
            larger = np.maximum(contrast, result).clip(min=np.finfo(float).tiny)
            kept += square * np.minimum(contrast, result) / larger
            salience += square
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
        contrast = _CENTRE.blur(cut)
        contrast /= _SURROUND.blur(cut)
        contrast -= 1
        square = contrast * contrast
        return np.abs(contrast, out=contrast) * square / (square + 1e-4)

    spectra = _filtered_rows(picture, _difference_of_gaussians, _HIGHEST_PASSED)
    (rows, columns), margin = picture.pixels.shape, _CENTRE.side // 2
    result = np.empty((rows, columns), np.float32)
    for band in spans(rows, _ROWS_AT_ONCE):
        _, window, inside = with_halo(band, rows, margin)
        seen = np.zeros((band.stop - band.start + 2 * margin, columns + 2 * margin))
        _restore(spectra[window], seen[margin - inside.start :, margin:-margin])
        result[band] = window_map(masked, [seen], _CENTRE.side, dtype=np.float32)
    return result


def _perceived(picture: Picture) -> Floats:
    perceived = np.empty(picture.pixels.shape)
    _restore(_filtered_rows(picture, _mannos_sakrison), perceived)
    return perceived


def _block_salience(picture: Picture) -> Floats:
    def fifth_powers(cut: Floats) -> Floats:
        strength = sobel(cut).strength
        return _block_sums(strength * (strength**2) ** 2)

    return window_map(fifth_powers, [np.pad(picture.cached(stretched), 1)], side=3, step=_BLOCK)


def _block_sums(values: Floats) -> Floats:
    for axis in (1, 0):
        values = np.add.reduceat(values, np.arange(0, values.shape[axis], _BLOCK), axis)
    return values


def _difference_of_gaussians(down: Floats, across: Floats) -> Floats:
    passed, inhibited = (
        np.exp(-((down / (15 * cutoff)) ** 2)) * np.exp(-((across / (15 * cutoff)) ** 2))
        for cutoff in (15.3870, 1.3456)
    )
    return passed - 0.7622 * inhibited


def _mannos_sakrison(down: Floats, across: Floats) -> Floats:
    frequency = 0.144 / 4 * np.sqrt(down**2 + across**2)
    return 2.6 * (0.0192 + frequency) * np.exp(-(frequency**1.1))


def _filtered_rows(picture: Picture, sensitivity: _Sensitivity, highest: float = inf) -> _Spectra:
    """Stretch a picture, weigh its frequencies by their cycles per image, and return each row's.

    Those above the `highest` are dropped. Bands of rows and strips of columns stay in the cache.
    """
    levels = stretched_levels(picture).astype(np.float64)
    rows, columns = picture.pixels.shape
    kept = int(min(columns // 2, highest)) + 1
    spectra = np.empty((rows, kept), np.complex128)
    for band in bands((rows, columns), _PIXELS_AT_ONCE):
        spectra[band] = scipy.fft.rfft(levels.take(picture.pixels[band]))[:, :kept]
    for strip in bands((kept, rows), _PIXELS_AT_ONCE):
        spectrum = scipy.fft.fft(spectra[:, strip].T.copy(), overwrite_x=True)
        spectrum *= _gains(sensitivity, rows, strip.start, strip.stop)
        spectra[:, strip] = scipy.fft.ifft(spectrum, overwrite_x=True).T
    return spectra


def _restore(spectra: _Spectra, pixels: Floats) -> None:
    """Fill the first rows of `pixels` from their spectra."""
    for band in bands((len(spectra), pixels.shape[1]), _PIXELS_AT_ONCE):
        pixels[band] = scipy.fft.irfft(spectra[band], pixels.shape[1])


@lru_cache(maxsize=32)
def _gains(sensitivity: _Sensitivity, rows: int, start: int, stop: int) -> Floats:
    """Return the gain of each bin in some columns of a real Fourier transform, a column a row."""
    across, down = np.ogrid[start:stop, :rows]
    return sensitivity(np.minimum(down, rows - down), across)
