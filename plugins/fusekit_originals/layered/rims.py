"""Mend the dark rim that warping or filtering leaves, which would pass for a sharp edge."""

import cv2
import numpy as np

from fusekit.filters import unit_gray
from fusekit.image.arrays import Image
from fusekit.typing import Plane

_DEEPEST, _ALONG = 16, 31  # In pixels.
_DARK, _FADED = 0.12, 0.01  # Logarithms of the frames' ratio.
_LEAST_SHARE = 0.4  # Of the way round.


def without_rims(first: Image, second: Image) -> tuple[Image, Image]:
    """If a frame darkens along much of the edge, give both the brighter one's pixels there."""
    if min(first.shape[:2]) < 3 * _DEEPEST:
        return first, second
    leads = [_lead(np.rot90(first, side), np.rot90(second, side)) for side in range(4)]
    around = np.hstack(leads)
    broad = np.abs(cv2.blur(around, (_ALONG, 1)))
    is_rim = broad[0] > _DARK + 2 * broad[-1]
    if is_rim.mean() < _LEAST_SHARE:
        return first, second
    darkness = (around * np.sign(around[0]))[:, is_rim].mean(axis=1)
    depth = int(np.argmax(darkness < darkness[-1] + _FADED)) + 1
    first, second = first.copy(), second.copy()
    for side, lead in enumerate(leads):
        one, other = (np.rot90(frame, side)[:depth] for frame in (first, second))
        # A median, since a frame may be the brighter for a few pixels by its own detail.
        is_first = cv2.medianBlur((lead[:1] > 0).view(np.uint8), _ALONG)
        one[:] = other[:] = np.where(is_first[..., None], one, other)
    return first, second


def _lead(first: Image, second: Image) -> Plane:
    """Return how much brighter the first frame is in the top rows."""
    one, other = (unit_gray(np.ascontiguousarray(x[:_DEEPEST])) + 0.01 for x in (first, second))
    return np.log(one / other)
