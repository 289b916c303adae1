"""Phase congruency, and the metric that correlates it between images."""

from collections.abc import Sequence

import numpy as np
import scipy

from fusekit.metric import metric
from fusekit.picture import Picture
from fusekit.spans import bands
from fusekit.typing import Floats, Plane

from ._log_gabor import ORIENTATIONS, SCALES, filter_bands, noise_gain
from ._tiles import window_mean
from ._windows import STANDARD

_EPSILON = 1e-4
_MARGIN = STANDARD.side // 2
# Rayleigh noise's mean plus two deviations, scaled by Kovesi's empirical 1.7.
_NOISE_LIMIT = (np.sqrt(np.pi / 2) + 2 * np.sqrt(2 - np.pi / 2)) / 1.7
# Rows whose length is a power of two evict each other from the cache during a column's transform.
_SPARE_COLUMNS = 4


@metric(
    title="Q_{P}",
    better="higher",
    sources="pair",
    min_side=11,
    citation="Zhao 2007",
    working_bytes=290,
)
def qp(fused: Picture, sources: Sequence[Picture]) -> float:
    """Phase congruency index, Q_P: how well the sources' edges and corners are kept.

    It is the product of three mean correlations, and in practice lies from 0 to 1.
    """
    maps = [source.cached(_feature_maps) for source in sources]
    *correlations, salient = window_mean(_totals, [_feature_maps(fused), *maps], STANDARD.side)
    return np.prod(np.divide(correlations, salient))


def _totals(fused: Floats, a: Floats, b: Floats) -> list[float]:
    """Sum the best correlation for each kind of map, then count the stronger source's mask."""
    from ._phase_kernels import keep_best_correlation

    results = [STANDARD.moments(values) for values in fused]
    best = np.full((len(results), *results[0].mean.shape), -np.inf)
    for maps in (a, b, np.where(a[0] > b[0], a, b)):
        mask = maps[0] > 0.1
        salient = _inside_margin(mask).astype(float)
        for values, result, kept in zip(np.where(mask, maps, 0), results, best, strict=True):
            source = STANDARD.moments(values)
            moments = STANDARD.covariance(source, result), source.variance, result.variance
            keep_best_correlation(*moments, salient, _EPSILON, kept)
    return [*best.sum(axis=(1, 2)), salient.sum()]


def _inside_margin(maps: Plane) -> Plane:
    return maps[..., _MARGIN:-_MARGIN, _MARGIN:-_MARGIN]


def _feature_maps(picture: Picture) -> Floats:
    """Return phase congruency and its largest and smallest moment, inside a margin of zeros."""
    sums = _sums_over_orientations(picture.pixels)
    maps = np.zeros((3, *np.add(picture.pixels.shape, 2 * _MARGIN)))
    for band in bands(picture.pixels.shape):
        energy, amplitude, trace, stretch, shear = sums[:, band]
        congruency, largest, smallest = _inside_margin(maps)[:, band]
        gap = np.sqrt((stretch / 3) ** 2 + (shear / 12) ** 2) + _EPSILON
        congruency[:] = energy / (amplitude + _EPSILON)
        largest[:] = (trace / 3 + gap) / 2
        smallest[:] = (trace / 3 - gap) / 2
    return maps


def _sums_over_orientations(pixels: Plane) -> Floats:
    """Sum energy, amplitude, and squared congruency times 1, cos 2θ and sin 2θ."""
    from ._phase_kernels import add_orientation, apply_filters, local_energy

    rows, columns = pixels.shape
    # These come first, so that their temporaries are gone before the large arrays exist.
    gains = [noise_gain(pixels.shape, angle) for angle in ORIENTATIONS]
    # The filters ignore the offset. Without it, a flat image has no rounding noise to score.
    spectrum = scipy.fft.fft2(pixels - pixels.min(), norm="forward")
    responses = np.empty((SCALES, rows, columns + _SPARE_COLUMNS), np.complex128)
    sums = np.zeros((5, rows, columns))
    for angle, gain in zip(ORIENTATIONS, gains, strict=True):
        for band, radial, angular in filter_bands(pixels.shape, angle):
            apply_filters(spectrum, band.start, radial, angular, responses)
        for response in responses[..., :columns]:
            _invert_in_place(response)
        threshold = _noise_threshold(responses, pixels.shape, gain)
        for band in bands(pixels.shape):
            terms = np.empty((3, *pixels[band].shape))
            local_energy(responses, band.start, _EPSILON, terms)
            np.exp(terms[2], out=terms[2])
            add_orientation(terms, threshold, angle, band.start, sums)
    return sums


def _invert_in_place(spectrum: Plane) -> None:
    result = scipy.fft.ifft2(spectrum, norm="forward", overwrite_x=True)
    if not np.may_share_memory(result, spectrum):  # SciPy's own backend reuses it; others may not.
        spectrum[:] = result


def _noise_threshold(responses: Plane, shape: tuple[int, ...], gain: float) -> float:
    """Estimate the energy that noise reaches, from the median response of the finest scale."""
    from ._phase_kernels import finest_power

    power = np.empty(shape)
    finest_power(responses, power)
    return _NOISE_LIMIT * np.sqrt(gain * _median(power.ravel()) / np.log(2))


def _median(values: Floats) -> float:
    """Find the median in place. NumPy's partitions at several indices, which is far slower."""
    middle = values.size // 2
    values.partition(middle)
    return values[middle] if values.size % 2 else (values[:middle].max() + values[middle]) / 2
