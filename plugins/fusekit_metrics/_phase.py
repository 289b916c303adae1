"""Phase congruency, and the metric that correlates it between images."""

from collections.abc import Sequence

import numpy as np
import scipy

from fusekit.metric import metric
from fusekit.picture import Picture
from fusekit.spans import bands, spans
from fusekit.typing import Floats, Plane

from ._log_gabor import ORIENTATIONS, SCALES, Grid, filter_bands, noise_gain
from ._tiles import window_mean
from ._windows import STANDARD

_EPSILON = 1e-4
_MARGIN = STANDARD.side // 2
# Rayleigh noise's mean plus two deviations, scaled by Kovesi's empirical 1.7.
_NOISE_LIMIT = (np.sqrt(np.pi / 2) + 2 * np.sqrt(2 - np.pi / 2)) / 1.7
# Rows whose length is a power of two evict each other from the cache during a column's transform.
_SPARE_COLUMNS = 4
# Larger planes are held in single precision, and taken in strips of at most so many pixels.
_MOST_DOUBLE_PIXELS = 12_000_000
_MOST_WHOLE_PIXELS, _STRIP_PIXELS = 26_000_000, 18_000_000


@metric(
    title="Q_{P}",
    better="higher",
    sources="pair",
    min_side=11,
    citation="Zhao 2007",
    working_bytes=140,
)
def qp(fused: Picture, sources: Sequence[Picture]) -> float:
    """Phase congruency index, Q_P: how well the sources' edges and corners are kept.

    It is the product of three mean correlations, and in practice lies from 0 to 1.
    """
    height, width = fused.pixels.shape
    most_rows = height if fused.pixels.size <= _MOST_WHOLE_PIXELS else _STRIP_PIXELS // width + 1
    strips = [_strip_totals(fused, sources, rows) for rows in spans(height, most_rows)]
    *correlations, salient = np.sum(strips, axis=0)
    return np.prod(np.divide(correlations, salient))


def _strip_totals(fused: Picture, sources: Sequence[Picture], rows: slice) -> Floats:
    maps = [source.cached(_feature_maps, rows.start, rows.stop) for source in sources]
    maps.insert(0, _feature_maps(fused, rows.start, rows.stop))
    return window_mean(_totals, maps, STANDARD.side) * (rows.stop - rows.start)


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


def _feature_maps(picture: Picture, top: int, bottom: int) -> Floats:
    """Return phase congruency and its largest and smallest moment, for some rows and their margin.

    Beyond the image, the margin is zeros.
    """
    height, width = picture.pixels.shape
    rows = slice(max(top - _MARGIN, 0), min(bottom + _MARGIN, height))
    sums = _sums_over_orientations(picture.pixels, rows)
    maps = np.zeros((3, bottom - top + 2 * _MARGIN, width + 2 * _MARGIN), sums.dtype)
    known = maps[:, rows.start - top + _MARGIN :, _MARGIN:-_MARGIN]
    for band in bands(sums.shape[1:]):
        energy, amplitude, trace, stretch, shear = sums[:, band]
        congruency, largest, smallest = known[:, band]
        gap = np.sqrt((stretch / 3) ** 2 + (shear / 12) ** 2) + _EPSILON
        congruency[:] = energy / (amplitude + _EPSILON)
        largest[:] = (trace / 3 + gap) / 2
        smallest[:] = (trace / 3 - gap) / 2
    return maps


def _sums_over_orientations(pixels: Plane, rows: slice) -> Floats:
    """Sum energy, amplitude, and squared congruency times 1, cos 2θ and sin 2θ, in some rows."""
    from ._phase_kernels import add_orientation, local_energy

    shape = pixels[rows].shape
    real = np.dtype("float32" if pixels.size > _MOST_DOUBLE_PIXELS else "float64")
    # These come first, so that their temporaries are gone before the large arrays exist.
    gains = [noise_gain(Grid(pixels.shape, real), angle) for angle in ORIENTATIONS]
    # The filters ignore the offset. Without it, a flat image has no rounding noise to score.
    spectrum = scipy.fft.fft2((pixels - pixels.min()).astype(real), norm="forward")
    responses = np.empty((SCALES, shape[0], shape[1] + _SPARE_COLUMNS), spectrum.dtype)
    sums = np.zeros((5, *shape), real)
    for angle, gain in zip(ORIENTATIONS, gains, strict=True):
        power = _respond(spectrum, angle, rows, responses)
        threshold = _NOISE_LIMIT * np.sqrt(gain * power / np.log(2))
        for band in bands(shape):
            terms = np.empty((3, *sums[0, band].shape))
            local_energy(responses, band.start, _EPSILON, terms)
            np.exp(terms[2], out=terms[2])
            add_orientation(terms, threshold, angle, band.start, sums)
    return sums


def _respond(spectrum: Plane, angle: float, rows: slice, responses: Plane) -> float:
    """Fill in the rows' response at each scale, and return the finest one's median power.

    That measures the noise, over the whole image.
    """
    from ._phase_kernels import apply_filters, finest_power

    height, width = spectrum.shape
    grid = Grid(spectrum.shape, spectrum.real.dtype)
    is_whole = responses.shape[1] == height
    # For a strip there is room to transform only one scale at a time.
    whole = responses if is_whole else np.empty((1, height, responses.shape[2]), spectrum.dtype)
    for scales in spans(SCALES, len(whole)):
        for band, radial, angular in filter_bands(grid, angle, scales):
            apply_filters(spectrum, band.start, radial, angular, whole)
        for response in whole[..., :width]:
            _invert_in_place(response)
        if scales.start == 0:
            finest_power(whole, power := np.empty(*grid))
            median = float(_median(power.ravel()))
        if not is_whole:
            responses[scales] = whole[:, rows]
    return median


def _invert_in_place(spectrum: Plane) -> None:
    result = scipy.fft.ifft2(spectrum, norm="forward", overwrite_x=True)
    if not np.may_share_memory(result, spectrum):  # SciPy's own backend reuses it; others may not.
        spectrum[:] = result


def _median(values: Floats) -> float:
    """Find the median in place. NumPy's partitions at several indices, which is far slower."""
    middle = values.size // 2
    values.partition(middle)
    return values[middle] if values.size % 2 else (values[:middle].max() + values[middle]) / 2
