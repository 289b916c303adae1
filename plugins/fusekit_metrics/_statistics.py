"""Metrics from the spread, error and correlation of gray levels over the whole image."""

from collections.abc import Sequence
from math import inf

import numpy as np

from fusekit.metric import metric
from fusekit.picture import Picture

from ._histograms import LEVELS, histogram, joint_histogram, shares
from ._tiles import window_mean


@metric(title="SD", better="higher", sources="none", bounds=(0, 127.5), citation="Zhang 2021")
def sd(fused: Picture, sources: Sequence[Picture]) -> float:
    """Standard deviation of the gray levels."""
    return _deviation(fused)


@metric(
    title="MSD", better="higher", sources="none", bounds=(0, 127.5), min_side=2, citation="Xu 2020"
)
def msd(fused: Picture, sources: Sequence[Picture]) -> float:
    """Mean square deviation: sd over the root of the pixel count.

    It falls as the image grows, so compare it at one size only.
    """
    return _deviation(fused) / np.sqrt(fused.pixels.size)


@metric(title="LIF", better="lower", sources="none", bounds=(0, 1), citation="Xu 2020")
def lif(fused: Picture, sources: Sequence[Picture]) -> float:
    """Linear index of fuzziness, with white at 255."""
    darkness = np.sin(np.pi / 2 * (1 - LEVELS / 255))
    return 2 * (shares(fused) * np.minimum(darkness, 1 - darkness)).sum()


@metric(title="PSNR", better="higher", bounds=(0, inf), citation="Zhang 2021")
def psnr(fused: Picture, sources: Sequence[Picture]) -> float:
    """Peak signal-to-noise ratio of the mean square error over all sources, in dB."""
    return _decibels(fused, [_squared_error(fused, source) for source in sources])


@metric(
    title="PSNR_{MEFB}", better="higher", sources="pair", bounds=(0, inf), citation="Zhang 2021"
)
def psnr_mefb(fused: Picture, sources: Sequence[Picture]) -> float:
    """MEFB's form of psnr, with a square root inside the mean square error.

    It gains 3 dB each time that both sides of the image double.
    """
    return _decibels(fused, [np.sqrt(_squared_error(fused, source)) for source in sources])


@metric(title="RMSE_{VIFB}", better="lower", sources="pair", bounds=(0, 255), citation="Zhang 2020")
def rmse_vifb(fused: Picture, sources: Sequence[Picture]) -> float:
    """VIFB's root mean square error, which takes the root before it divides by the pixel count.

    It halves each time that both sides of the image double.
    """
    roots = [np.sqrt(_squared_error(fused, source)) for source in sources]
    return np.mean(roots) / fused.pixels.size


@metric(
    title="PSNR_{GT}",
    better="higher",
    sources="truth",
    bounds=(0, inf),
    keeps_depth=True,
    citation="Zhang 2021",
)
def gt_psnr(fused: Picture, sources: Sequence[Picture]) -> float:
    """Peak signal-to-noise ratio against the ground truth, in dB."""
    planes = [fused.pixels, sources[0].pixels]
    return 10 * np.log10(255**2 / window_mean(lambda x, y: np.square(x - y).sum(), planes, 1))


@metric(title="CC", better="higher", bounds=(-1, 1), min_side=2, citation="Pearson 1895")
def cc(fused: Picture, sources: Sequence[Picture]) -> float:
    """Mean correlation coefficient with the sources."""
    return sum(
        _correlation(_scatter(fused, source), _scatter(fused, fused), _scatter(source, source))
        for source in sources
    ) / len(sources)


@metric(
    title="SCD",
    better="higher",
    sources="pair",
    bounds=(-2, 2),
    min_side=2,
    citation="Aslantas 2015",
)
def scd(fused: Picture, sources: Sequence[Picture]) -> float:
    """Sum of correlations of differences: each source against the fused image minus the other."""
    a, b = sources
    between = _scatter(a, b)

    def correlation(source: Picture, other: Picture) -> float:
        difference = _scatter(fused, fused) - 2 * _scatter(fused, other) + _scatter(other, other)
        return _correlation(_scatter(fused, source) - between, difference, _scatter(source, source))

    return correlation(a, b) + correlation(b, a)


def _level_sum(picture: Picture) -> int:
    return int(picture.cached(histogram) @ LEVELS)


def _product_sum(first: Picture, second: Picture) -> int:
    if first is second:
        return int(first.cached(histogram) @ LEVELS**2)
    pairs = first.cached(joint_histogram, second)
    return int(pairs.counts @ (pairs.first * pairs.second))


def _scatter(first: Picture, second: Picture) -> int:
    """Return the covariance times the squared pixel count. As an integer, it is exact."""
    return first.pixels.size * _product_sum(first, second) - _level_sum(first) * _level_sum(second)


def _deviation(picture: Picture) -> float:
    return _scatter(picture, picture) ** 0.5 / picture.pixels.size


def _correlation(between: int, first: int, second: int) -> float:
    return float(between) / np.sqrt(float(first * second))


def _squared_error(first: Picture, second: Picture) -> int:
    squares = _product_sum(first, first) + _product_sum(second, second)
    return squares - 2 * _product_sum(first, second)


def _decibels(fused: Picture, summed_errors: Sequence[float]) -> float:
    return 10 * np.log10(255**2 * fused.pixels.size / np.mean(summed_errors))
