"""Feature mutual information: what small windows of two images' feature maps have in common."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fusekit.metric import metric
from fusekit.picture import Picture
from fusekit.spans import bands, spans
from fusekit.typing import Floats, Plane

from ._gradients import sobel
from ._histograms import pairs_of
from ._tiles import window_counts, window_map, window_mean

_feature_metric = partial(metric, better="higher", min_side=3, citation="Haghighat 2014")

_CELLS = 9
# A window that spans less than this holds only the wavelet transform's rounding noise.
_FLAT = 1e-12
# Windows scored at a time, so that the temporaries stay in the cache.
_BATCH = 2048


@_feature_metric(title="FMI")
def fmi(fused: Picture, sources: Sequence[Picture]) -> float:
    """Feature mutual information of thinned Sobel edges, in 3×3 windows."""
    patterns = _edge_patterns(fused)

    def mean_score(source: Picture) -> float:
        # Edge maps repeat a few patterns, so each pair of patterns is scored once.
        pairs = pairs_of(patterns, source.cached(_edge_patterns), 2**_CELLS)
        cells = np.arange(_CELLS)[:, None]
        first, second = ((codes >> cells & 1).astype(float) for codes in pairs[:2])
        return float(np.average(_scores(first, second), weights=pairs.counts))

    return sum(map(mean_score, sources)) / len(sources)


@_feature_metric(title="FMI_{w}", working_bytes=30)
def fmi_wavelet(fused: Picture, sources: Sequence[Picture]) -> float:
    """Feature mutual information of discrete Meyer wavelet bands, in 3×3 windows."""

    def total(*cuts: Floats) -> float:
        result, *originals = (np.reshape(_window_cells(cut), (_CELLS, -1)) for cut in cuts)
        return _scores(result, *originals).sum()

    maps = [_wavelet_map(fused), *(source.cached(_wavelet_map) for source in sources)]
    return window_mean(total, maps, side=3) / len(sources)


def _window_cells(plane: Plane) -> list[Plane]:
    """Return the nine cells of every window, column by column."""
    rows, columns = window_counts(plane, 3)
    return [plane[i : i + rows, j : j + columns] for j in range(3) for i in range(3)]


def _edge_patterns(picture: Picture) -> Plane:
    """Return each window of the edge map as a number with one bit for each cell."""
    cells = _window_cells(_thinned_edges(picture.pixels))
    patterns = np.zeros(cells[0].shape, np.uint16)
    for band in bands(patterns.shape):
        for bit, cell in enumerate(cells):
            patterns[band] += cell[band] * np.uint16(1 << bit)
    return patterns


def _thinned_edges(pixels: Plane) -> Plane:
    """Mark strong gradients that peak along their main axis, as MATLAB's `edge` does."""

    def total_power(cut: Floats) -> float:
        dx, dy, _ = sobel(cut)
        return (dx * dx + dy * dy).sum()

    def ridges(cut: Floats, inside: Floats) -> Plane:
        dx, dy, _ = sobel(cut)
        across, down = dx * dx, dy * dy
        around = (across + down) * inside[1:-1, 1:-1]  # A neighbour outside the image never wins.
        power, lean = around[1:-1, 1:-1], (across - down)[1:-1, 1:-1]
        peaks_across = (lean >= 0) & (around[1:-1, :-2] <= power) & (power > around[1:-1, 2:])
        peaks_down = (lean <= 0) & (around[:-2, 1:-1] <= power) & (power > around[2:, 1:-1])
        return (power > threshold) & (peaks_across | peaks_down)

    extended, inside = np.pad(pixels, 2, "edge"), np.pad(np.ones(pixels.shape, bool), 2)
    threshold = 4 * window_mean(total_power, [extended[1:-1, 1:-1]], side=3)
    return window_map(ridges, [extended, inside], side=5, dtype=bool)


def _wavelet_map(picture: Picture) -> Floats:
    """Return the four bands of ``pywt.dwt2`` as one plane in 0..1, with no second plane to hold."""
    import pywt

    transform = partial(pywt.dwt, wavelet=(meyer := pywt.Wavelet("dmey")), mode="symmetric")
    shape = picture.pixels.shape
    height, width = (pywt.dwt_coeff_len(side, meyer.dec_len, "symmetric") for side in shape)
    tiled = np.empty((2, height, 2 * width))
    for columns in bands(shape[::-1]):
        tiled[..., columns] = transform(picture.pixels[:, columns].astype(float), axis=0)
    for rows in bands((height, width)):
        tiled[:, rows] = [np.hstack(pair) for pair in transform(tiled[:, rows, : shape[1]])]
    tiled -= tiled.min()
    tiled /= tiled.max() or 1
    return tiled.reshape(2 * height, -1)


class _Distributions(NamedTuple):
    """Windows, one in each column, read as probability distributions over their cells."""

    cells: Floats
    is_flat: Plane
    p: Floats
    cumulative: Floats  # Starts at 0, so it has ten rows.
    length: Floats  # Of the probabilities less their mean.
    deviation: Floats  # Of the cell's index.
    entropy: Floats


def _distributions(cells: Floats) -> _Distributions:
    from ._copula_kernels import describe

    cells = np.ascontiguousarray(cells)
    p, cumulative, spreads = (np.empty((rows, cells.shape[1])) for rows in (_CELLS, _CELLS + 1, 3))
    describe(cells, p, cumulative, spreads)
    span, deviation, length = spreads
    return _Distributions(cells, span < _FLAT, p, cumulative, length, deviation, _entropy(p))


def _scores(fused: Floats, *sources: Floats) -> Floats:
    """Score each column of cells against the same column of every source, and sum over those."""
    scores = np.zeros(fused.shape[1])
    for batch in spans(len(scores), _BATCH):
        result = _distributions(fused[:, batch])
        for source in sources:
            scores[batch] += _shared_information(_distributions(source[:, batch]), result)
    return scores


def _shared_information(x: _Distributions, y: _Distributions) -> Floats:
    is_same = (x.cells == y.cells).all(axis=0) | (x.is_flat & y.is_flat)
    is_void = x.is_flat | y.is_flat | (x.deviation == 0) | (y.deviation == 0)
    information = 2 - 2 * _joint_entropy(x, y) / (x.entropy + y.entropy)
    return np.where(is_same | is_void, is_same, information)


def _joint_entropy(x: _Distributions, y: _Distributions) -> Floats:
    """Return the entropy of the Fréchet mixture that has the windows' correlation.

    Its independent part has an entropy in closed form. The dependent part changes only a staircase
    of 17 of the 81 cells, so only those are visited.
    """
    from ._copula_kernels import STEPS, add_extreme_covariance, mix_staircase

    correlation = _dot(x.p - 1 / _CELLS, y.p - 1 / _CELLS) / (x.length * y.length)
    extreme, cells = np.zeros(len(correlation)), np.empty((2 * STEPS, len(correlation)))
    add_extreme_covariance(x.cumulative, y.cumulative, correlation, extreme)
    dependence = correlation * x.deviation * y.deviation / extreme
    mix_staircase(x.cumulative, y.cumulative, correlation, dependence, cells)
    independent = (1 - dependence) * (x.entropy + y.entropy) + _entropy(1 - dependence[None])
    return independent + _entropy(cells[:STEPS]) - _entropy(cells[STEPS:])


def _entropy(p: Floats) -> Floats:
    """Return each column's entropy in nats. The mixture can have negative cells, which count."""
    magnitude = abs(p)
    magnitude += 1e-300
    return -_dot(p, np.log(magnitude, out=magnitude))


def _dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("ij,ij->j", first, second)
