"""Metrics that weigh spatial frequencies by the eye's sensitivity to them."""

from collections.abc import Sequence
from math import inf

import numpy as np
import scipy

from fusekit.metric import metric
from fusekit.picture import Picture

from ._gradients import sobel
from ._histograms import stretched
from ._tiles import Floats, Plane, window_map, window_mean
from ._windows import Window, bell

# These follow the normal density, and are not rescaled to sum to 1.
_CENTRE, _SURROUND = (Window(bell(31, sigma) / (sigma * np.sqrt(2 * np.pi))) for sigma in (2, 4))
_BLOCK = 16


@metric(better="higher", bounds=(0, 1), min_side=2, citation="Chen and Blum 2009")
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


@metric(better="lower", bounds=(0, inf), min_side=3, citation="Chen and Varshney 2007")
def qcv(fused: Picture, sources: Sequence[Picture]) -> float:
    """Chen and Varshney's index, Q_CV: perceived error in the blocks with the strongest edges.

    The sensitivity curve has 0.144 where Mannos and Sakrison's is usually printed with 0.114,
    because published scores were computed that way.
    """
    frequency = 0.144 / 4 * _cycles_per_image(fused.pixels)
    sensitivity = 2.6 * (0.0192 + frequency) * np.exp(-(frequency**1.1))
    result = stretched(fused)
    error = weight = np.float64(0)
    for source in sources:
        difference = np.subtract(source.cached(stretched), result, dtype=np.float64)
        # A partial block at the border is divided by the full area too.
        distortion = _block_sums(_filtered(difference, sensitivity) ** 2) / _BLOCK**2
        salience = source.cached(_block_salience)
        error += (salience * distortion).sum()
        weight += salience.sum()
    return error / weight


def _masked_contrast(picture: Picture) -> Floats:
    def masked(cut: Floats) -> Floats:
        contrast = abs(_CENTRE.blur(cut) / _SURROUND.blur(cut) - 1)
        return contrast * contrast**2 / (contrast**2 + 1e-4)

    frequency = _cycles_per_image(picture.pixels) / 15
    passed, inhibited = (np.exp(-((frequency / cutoff) ** 2)) for cutoff in (15.3870, 1.3456))
    seen = _filtered(stretched(picture), passed - 0.7622 * inhibited)
    return window_map(masked, np.pad(seen, _CENTRE.side // 2), _CENTRE.side)


def _block_salience(picture: Picture) -> Floats:
    def fifth_power(cut: Floats) -> Floats:
        strength = sobel(cut).strength
        return strength * (strength**2) ** 2

    return _block_sums(window_map(fifth_power, np.pad(picture.cached(stretched), 1), side=3))


def _block_sums(values: Floats) -> Floats:
    for axis in (1, 0):
        values = np.add.reduceat(values, np.arange(0, values.shape[axis], _BLOCK), axis)
    return values


def _cycles_per_image(plane: Plane) -> Floats:
    """Return the radial frequency of each bin of the plane's real Fourier transform."""
    rows, columns = plane.shape
    down, across = np.fft.fftfreq(rows, 1 / rows), np.arange(columns // 2 + 1)
    return np.sqrt(down[:, None] ** 2 + across**2)


def _filtered(plane: Plane, gains: Floats) -> Floats:
    spectrum = scipy.fft.rfft2(plane)
    spectrum *= gains
    return scipy.fft.irfft2(spectrum, plane.shape, overwrite_x=True)
