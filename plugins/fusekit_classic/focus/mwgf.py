"""Multi-scale weighted gradient fusion."""

import math
from dataclasses import dataclass
from functools import reduce
from typing import ClassVar, Literal

import numpy as np
import scipy

from fusekit.filters import Mask, Octagon, dilate, erode, gray8, largest_region
from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.threads import thread_map
from fusekit.typing import Floats, FocusMap
from fusekit_classic.focus._pairs import Levels, PairMapFuser, focus_map, quantize
from fusekit_classic.focus._saliency import gradient, structure_saliency

_EPS = np.finfo(float).eps
# The share of the wrongly salient pixels that lie above the threshold, and the band's margin.
_PRESETS = {"registered": (0.5, 6), "misregistered": (0.01, 16)}
_DESCENT_STEPS = 500


@dataclass(frozen=True, kw_only=True)
class Mwgf(PairMapFuser):
    """Find the focus regions at a large scale and their boundary at a small one; fuse gradients.

    As in the authors' program, each source gets one connected region and loses any others, and
    the four corner pixels go to the second source. Where that program fails because no region is
    found, one source is used throughout.

    Parameters
    ----------
    preset
        ``misregistered`` widens the band around the boundary, for sources that moved.

    References
    ----------
    Z. Zhou, S. Li, B. Wang, "Multi-scale weighted gradient-based fusion for multi-focus images",
    Information Fusion 20, 2014.
    """

    name: ClassVar[str] = "mwgf"
    title: ClassVar[str] = "MWGF"
    working_bytes: ClassVar[int] = 45
    preset: Literal["registered", "misregistered"] = "registered"

    def fuse_and_map(self, stack: Stack) -> tuple[Image, FocusMap]:
        weight = self._first_weight(stack)
        channels = thread_map(lambda pair: _reconstruct(weight, *pair), np.moveaxis(stack, 3, 0))
        return np.dstack(channels), focus_map(weight)

    def _first_weight(self, stack: Stack) -> Floats:
        (overall, *first), (rival, *second) = thread_map(_saliencies, stack)
        if np.mean(overall > rival + _EPS) > 0.5:
            weight = 1 - self._minor_weight(*second, *first)
        else:
            weight = self._minor_weight(*first, *second)
        return scipy.ndimage.median_filter(weight, 3, mode="constant")

    def _minor_weight(
        self, large: Floats, small: Floats, rival_large: Floats, rival_small: Floats
    ) -> Floats:
        """Weigh the source that is sharp in the lesser part of the image."""
        share, margin = _PRESETS[self.preset]
        region = _focus_region(large > rival_large + 0.8)
        inner = scipy.ndimage.minimum_filter(region, margin, origin=-1)
        outer = ~scipy.ndimage.maximum_filter(region, math.ceil(1.4 * margin))
        leads, trails = small > rival_small, small < rival_small
        threshold = _upper_quantile(small[outer & leads], share)
        rival_threshold = _upper_quantile(rival_small[inner & trails], share)

        weight, band = inner.astype(float), ~inner & ~outer
        own, rival = small[band], rival_small[band]
        weight[band] = np.where(
            own >= rival,
            _dominance(own, rival, threshold),
            1 - _dominance(rival, own, rival_threshold),
        )
        return weight


def _saliencies(source: Image) -> tuple[Floats, Floats, Floats]:
    """Return the saliency of a quarter-size copy, and at a large and a small scale."""
    field = gradient(gray8(source))
    overall = structure_saliency(_quarter(_quarter(field, axis=1), axis=2), 6)
    return overall, structure_saliency(field, 4), structure_saliency(field, 0.5)


def _quarter(field: Floats, axis: int) -> Floats:
    """Shrink an axis by 4 as MATLAB's ``imresize`` does: with a widened Keys cubic."""
    t = np.abs(np.arange(16) - 7.5) / 4
    cubic = np.where(t < 1, (1.5 * t - 2.5) * t**2 + 1, ((2.5 - 0.5 * t) * t - 4) * t + 2)
    length = field.shape[axis]
    mirrored = np.pad(np.arange(length), (6, 9), "symmetric")
    samples = (field.take(mirrored[i : i + length : 4], axis) for i in range(len(cubic)))
    return reduce(np.add, map(np.multiply, cubic / 4, samples))


def _focus_region(salient: Mask) -> Mask:
    disk = Octagon(8, 12)
    closed = erode(dilate(np.pad(salient, 9), disk), disk)[9:-9, 9:-9]
    region = ~largest_region(~largest_region(closed))
    return _trim_slivers(_trim_slivers(region.T).T)


def _trim_slivers(region: Mask) -> Mask:
    """Clear the short runs with which rows begin or end."""
    trimmed = region.copy()
    for rows, longest in ((trimmed, 11), (trimmed[:, ::-1], 12)):
        edge = rows[:, : longest + 1]
        run = np.logical_and.accumulate(edge, axis=1)
        edge[run & ~run[:, -1:]] = False
    return trimmed


def _upper_quantile(values: Floats, share: float) -> float | None:
    return float(np.sort(values)[-math.ceil(share * values.size)]) if values.size else None


def _dominance(own: Floats, rival: Floats, threshold: float | None) -> Floats:
    """Weigh the more salient source: by nearly 1 once it passes the threshold."""
    odds = np.exp((rival - own) / (own + rival + _EPS))
    if threshold is not None:
        odds *= scipy.special.expit(5 * (threshold - own) / (threshold + _EPS))
    return 1 / (1 + odds)


def _reconstruct(weight: Floats, first: Levels, second: Levels) -> Levels:
    """Descend from the weighted blend towards the image that has the fused gradient."""
    from fusekit_classic.focus._mwgf_kernels import descend, fuse_gradients

    field = gradient(first)
    fuse_gradients(weight, field, gradient(second))
    divergence = np.diff(field[0], axis=1, append=0) + np.diff(field[1], axis=0, append=0)
    estimate = weight * first + (1 - weight) * second
    levels = np.stack([np.pad(quantize(estimate), ((0, 0), (1, 1)), "edge")] * 2)
    descend(estimate, divergence, levels, _DESCENT_STEPS)
    return levels[_DESCENT_STEPS % 2, :, 1:-1]
