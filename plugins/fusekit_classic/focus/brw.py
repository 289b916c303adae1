"""Boosted random walks over focus maps of two scales."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fusekit.filters import Mask, guided_filter, mix, to_gray
from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.options import PositiveFloat
from fusekit.threads import thread_map
from fusekit.typing import Floats, FocusMap
from fusekit_classic.focus._pairs import Levels, PairMapFuser, focus_map, quantize
from fusekit_classic.focus._saliency import gradient, structure_saliency

_FINE_RADIUS, _COARSE_RADIUS, _EPSILON = 5, 11, 0.01
_SMOOTHNESS, _EDGE_CONTRAST, _SWEEPS = 300, 0.02 * 255, 3


@dataclass(frozen=True, kw_only=True)
class Brw(PairMapFuser):
    """Make a fine and a coarse focus map, and let random walks choose between them at each pixel.

    As in the authors' program, the first source guides every filter, and the upper threshold for
    the coarse map's seeds comes from the histogram of the fine map.

    Parameters
    ----------
    fine_sigma, coarse_sigma
        Scales in pixels of the two maps. The first follows boundaries; the second resists noise.

    References
    ----------
    J. Ma, Z. Zhou, B. Wang, L. Miao, H. Zong, "Multi-focus image fusion using boosted random
    walks-based algorithm with two-scale focus maps", Neurocomputing 335, 2019.
    """

    name: ClassVar[str] = "brw"
    title: ClassVar[str] = "BRW"
    working_bytes: ClassVar[int] = 50
    fine_sigma: PositiveFloat = 3.0
    coarse_sigma: PositiveFloat = 8.0

    def fuse_and_map(self, stack: Stack) -> tuple[Image, FocusMap]:
        planes = [to_gray(source / 255) for source in stack]
        fine, coarse = thread_map(
            lambda scale: _weight_at_scale(planes, *scale),
            [(self.fine_sigma, _FINE_RADIUS), (self.coarse_sigma, _COARSE_RADIUS)],
        )
        fine_low, fine_high, coarse_high = _thresholds(fine, [0.05, 0.95, 0.9])
        (coarse_low,) = _thresholds(coarse, [0.1])
        fine_seeds = (fine < fine_low) | (fine > fine_high)
        coarse_seeds = (coarse < coarse_low) | (coarse > coarse_high)
        fine_wins = _reached_first(fine_seeds, coarse_seeds, quantize(255 * planes[0]))
        weight = np.where(fine_wins, fine, coarse)
        return mix(weight, *stack), focus_map(weight)


def _weight_at_scale(planes: list[Floats], sigma: float, radius: int) -> Floats:
    first, second = (structure_saliency(gradient(plane), sigma) for plane in planes)
    return guided_filter(planes[0], (first > second).astype(float), radius, _EPSILON)


def _thresholds(weight: Floats, shares: list[float]) -> Floats:
    """Return quantiles of a map, leaving out its two commonest levels: the decided pixels."""
    counts = np.bincount(quantize(255 * weight).ravel(), minlength=256)
    counts[np.argsort(counts, kind="stable")[-2:]] = 0
    return (np.searchsorted(counts.cumsum(), np.multiply(shares, counts.sum())) + 1) / 256


def _reached_first(seeds: Mask, rivals: Mask, guide: Levels) -> Mask:
    """Mark where a random walk is likelier to reach one of the seeds than one of their rivals.

    The fast global smoother of Min et al. stands in for the walks. It is linear, so one run on
    the difference of the two sets decides.
    """
    import cv2

    first_lambda = 1.5 * _SMOOTHNESS * 4 ** (_SWEEPS - 1) / (4**_SWEEPS - 1)
    lead = np.subtract(seeds, rivals, dtype=np.float32)
    smoother = cv2.ximgproc.createFastGlobalSmootherFilter(
        guide, first_lambda, _EDGE_CONTRAST, lambda_attenuation=0.25, num_iter=_SWEEPS
    )
    return smoother.filter(lead) > 0
