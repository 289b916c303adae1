"""Fusion by finding the boundaries between focused and defocused regions."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from fusekit.filters import (
    Mask,
    Octagon,
    box_sum,
    dilate,
    erode,
    label_regions,
    remove_small_regions,
    separable_filter,
)
from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.threads import thread_map
from fusekit.typing import Floats, FocusMap
from fusekit_classic.focus._lines import thin, watershed_lines
from fusekit_classic.focus._pairs import Levels, PairMapFuser, focus_map, quantize

# A label map holds these, so that summing it counts the votes.
_FIRST, _UNDECIDED, _SECOND = 1, 0, -1
_Labels = NDArray[np.int8]

_DISKS = {
    3: Octagon(2, 4),
    5: Octagon(4, 6),
    7: Octagon(6, 10),
    9: Octagon(8, 12),
    11: Octagon(10, 14),
}
_MARKER_DISK, _NEIGHBOURS = Octagon(19, 28), Octagon(1, 2)
_UNIT = math.lcm(*_DISKS)  # Scaled by this, the focus measure is whole, and its ties are exact.


@dataclass(frozen=True, kw_only=True)
class Bf(PairMapFuser):
    """Trace where neither source is clearly sharper, and give each enclosed region to one source.

    Each channel is fused on its own, and the focus map follows their mean. Where the authors'
    program returns black because it decides nothing, this returns the average of the sources.

    References
    ----------
    Y. Zhang, X. Bai, T. Wang, "Boundary finding based multi-focus image fusion through
    multi-scale morphological focus-measure", Information Fusion 35, 2017.
    """

    name: ClassVar[str] = "bf"
    title: ClassVar[str] = "BF"
    working_bytes: ClassVar[int] = 45

    def fuse_and_map(self, stack: Stack) -> tuple[Image, FocusMap]:
        results = thread_map(lambda pair: _fuse_channel(*pair), np.moveaxis(stack, 3, 0))
        channels, weights = zip(*results, strict=True)
        return np.dstack(channels), focus_map(np.mean(weights, axis=0))


def _fuse_channel(first: Levels, second: Levels) -> tuple[Levels, Floats]:
    measures = [_focus_measure(first), _focus_measure(second)]
    lead = measures[0] - measures[1]
    labels = _decide(_rough_boundaries(lead), lead)
    labels = _tidy(labels, labels == _UNDECIDED)

    def trial_sharpness(lines: Mask) -> float:
        share = (1 + _decide(lines, lead)) / 2
        return float(_focus_measure(quantize(share * first + (1 - share) * second)).sum())

    markers, _ = label_regions(erode(labels != _UNDECIDED, _MARKER_DISK))
    candidates = [watershed_lines(_steepness(measure), markers) for measure in measures]
    lines = max(reversed(candidates), key=trial_sharpness)  # The second wins a tie.
    return _feather(_tidy(_decide(lines, lead), lines), first, second)


def _focus_measure(plane: Levels) -> Floats:
    """Sum the morphological gradients at five scales, each divided by its scale."""
    plane, measure = np.ascontiguousarray(plane), np.zeros(plane.shape, np.int32)
    for scale, disk in _DISKS.items():
        measure += (dilate(plane, disk) - erode(plane, disk)) * np.int32(_UNIT // scale)
    return measure.astype(float)


def _steepness(measure: Floats) -> Floats:
    """Return the squared Prewitt gradient, which floods in the same order as its root."""
    mean, slope = [1, 1, 1], [-1, 0, 1]
    across = separable_filter(measure, mean, slope, "replicate")
    return across**2 + separable_filter(measure, slope, mean, "replicate") ** 2


def _rough_boundaries(lead: Floats) -> Mask:
    """Thin the areas where no source leads clearly, and keep the longest lines."""
    net, gross = np.abs(box_sum(lead, 3)), box_sum(np.abs(lead), 3)
    uncertain = (5 * net < 4 * gross) | (net < 49 * _UNIT)
    skeleton = thin(np.pad(uncertain, 2, constant_values=True))[2:-2, 2:-2]
    sizes = np.sort(label_regions(skeleton)[1][1:])
    if not sizes.size:
        return skeleton
    return remove_small_regions(skeleton, sizes[-math.ceil(sizes.size / 5) :].mean())


def _decide(lines: Mask, lead: Floats) -> _Labels:
    """Give each region between the lines to the source that is sharper over all of it."""
    regions, _ = label_regions(~lines, connectivity=4)
    winners = np.sign(np.bincount(regions.ravel(), lead.ravel())).astype(np.int8)
    winners[0] = _UNDECIDED
    return winners[regions]


def _tidy(labels: _Labels, lines: Mask) -> _Labels:
    """Hand small regions to their surroundings, and drop the lines that then divide nothing."""
    min_size = (labels.size + 20) // 40
    first, second = (remove_small_regions(labels == n, min_size, 4) for n in (_FIRST, _SECOND))
    labels = np.subtract(first, second, dtype=np.int8)
    labels += _majority_around(~(first | second | lines), labels)
    first, second = (dilate(labels == label, _NEIGHBOURS) for label in (_FIRST, _SECOND))
    return np.where(lines, np.subtract(first, second, dtype=np.int8), labels)


def _majority_around(gaps: Mask, labels: _Labels) -> _Labels:
    """Give each gap the commoner label in its bounding box, widened by 3 before and 1 after."""
    import cv2

    _, regions, boxes, _ = cv2.connectedComponentsWithStats(gaps.view(np.uint8))
    left, top, width, height = boxes[1:, :4].T
    bottom, right = np.minimum([top + height + 1, left + width + 1], np.c_[list(gaps.shape)])
    top, left = np.maximum([top - 3, left - 3], 0)
    sums = cv2.integral(labels.astype(np.float32), sdepth=cv2.CV_64F)
    votes = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return np.append(_UNDECIDED, np.sign(votes)).astype(np.int8)[regions]


def _feather(labels: _Labels, first: Levels, second: Levels) -> tuple[Levels, Floats]:
    """Widen the lines, and fade across them by the distances to the two labels."""
    decided = erode(labels != _UNDECIDED, _DISKS[3])
    takes_first = decided & ~erode(labels == _SECOND, _DISKS[3])
    takes_second = decided & ~takes_first
    if not (takes_first.any() and takes_second.any()):
        share = (1 + int(takes_first.any()) - int(takes_second.any())) / 2
        return quantize(share * first + (1 - share) * second), np.full(labels.shape, share)
    to_first, to_second = _distance_to(takes_first), _distance_to(takes_second)
    span = to_first + to_second
    return quantize((to_second * first + to_first * second) / span), to_second / span


def _distance_to(mask: Mask) -> Floats:
    import cv2

    distance = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.sqrt(np.rint(np.square(distance, dtype=float)))  # Undo the rounding to float32.
