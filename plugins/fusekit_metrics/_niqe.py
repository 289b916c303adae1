"""NIQE: how far an image's local statistics are from those of pristine photographs."""

from collections.abc import Sequence
from functools import cache
from math import inf, nan

import numpy as np
import scipy

from fusekit.download import fetch
from fusekit.filters import gaussian_taps
from fusekit.metric import metric
from fusekit.picture import Picture
from fusekit.typing import Floats, Plane

from ._windows import Window

_RELEASE = "utlive/niqe", "d80aead297ff48b0254c39806f3a277b3ecbfc8d"
_MODEL = "modelparameters.mat"
_CHECKSUM = "fa2aa4d12dd9595c3fb6bf8b4e1a15c79d5d1469238d0901c88dead195be578d"

_BLOCK = 96
_WINDOW = Window(gaussian_taps(7 / 6, 3))
_BICUBIC = np.array([-3, -9, 29, 111, 111, 29, -9, -3]) / 256
_SHAPES = np.arange(200, 10_001) / 1000


@metric(
    title="NIQE",
    better="lower",
    sources="none",
    bounds=(0, inf),
    min_side=2 * _BLOCK,
    citation="Mittal 2013",
    prefers_gray=True,
)
def niqe(fused: Picture, sources: Sequence[Picture]) -> float:
    """Natural image quality evaluator: the distance from the statistics of pristine photographs.

    The authors' model, of 8 kB, is fetched on first use. The score is NaN unless two blocks of
    96×96 have detail. As in its paper, RGB is scored as gray under the "channels" rule.
    """
    height, width = (side - side % _BLOCK for side in fused.pixels.shape)
    whole_blocks = fused.pixels[:height, :width]
    features = np.hstack(
        [_features(whole_blocks, _BLOCK), _features(_halved(whole_blocks), _BLOCK // 2)]
    )
    complete = features[~np.isnan(features).any(axis=1)]
    if len(complete) < 2:
        return nan
    mean, covariance = _pristine_model()
    distance = mean - np.nanmean(features, axis=0)
    return np.sqrt(distance @ np.linalg.solve((covariance + np.cov(complete.T)) / 2, distance))


@cache
def _pristine_model() -> tuple[Floats, Floats]:
    model = scipy.io.loadmat(fetch(*_RELEASE, {_MODEL: _CHECKSUM})[_MODEL])
    return model["mu_prisparam"][0], model["cov_prisparam"]


def _halved(plane: Plane) -> Floats:
    """Resize as MATLAB's bicubic ``imresize`` does."""
    from ._niqe_kernels import halve

    result = np.empty((plane.shape[0] // 2, plane.shape[1] // 2))
    halve(np.pad(plane, 3, "symmetric"), _BICUBIC, result)
    return result


def _features(plane: Plane, side: int) -> Floats:
    """Return a row of 18 for each block: from its contrasts, and their products in 4 directions."""
    from ._niqe_kernels import sum_block

    reach = _WINDOW.side - 1
    padded = np.pad(plane, reach // 2, "edge")
    corners = list(np.ndindex(plane.shape[0] // side, plane.shape[1] // side))
    sums = np.empty((len(corners), 5, 5))
    for (top, left), block_sums in zip(side * np.array(corners), sums, strict=True):
        block = padded[top : top + side + reach, left : left + side + reach]
        sum_block(*_WINDOW.moments(block.astype(np.float64, order="C")), block_sums)
    shape, mean, left, right = _fit(sums, side**2)
    of_products = np.stack([shape, mean, left, right], axis=2)[:, 1:].reshape(len(sums), -1)
    return np.column_stack([shape[:, 0], (left + right)[:, 0] / 2, of_products])


def _fit(sums: Floats, count: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Fit asymmetric generalised Gaussians: return the shapes, means, and left and right scales."""
    negatives, positives, negative_squares, positive_squares, magnitudes = np.moveaxis(sums, 2, 0)
    left, right = np.sqrt(negative_squares / negatives), np.sqrt(positive_squares / positives)
    skew = left / right
    ratio = magnitudes**2 / (count * (negative_squares + positive_squares))
    ratio *= (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2
    shape = _SHAPES[np.searchsorted(_ratios_between_shapes(), np.nan_to_num(ratio))]
    first, second, third = (scipy.special.gamma(order / shape) for order in (1, 2, 3))
    left, right = (deviation * np.sqrt(first / third) for deviation in (left, right))
    return shape, (right - left) * second / first, left, right


@cache
def _ratios_between_shapes() -> Floats:
    """Return the rising ratios of moments at which the nearest of `_SHAPES` changes."""
    first, second, third = (scipy.special.gamma(order / _SHAPES) for order in (1, 2, 3))
    ratios = second**2 / (first * third)
    return (ratios[:-1] + ratios[1:]) / 2
