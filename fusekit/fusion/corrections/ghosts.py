"""Keep a moving subject single, whatever the method.

Where a frame disagrees with the reference by more than their exposures explain, it is replaced by
the reference, brought to its own exposure.
"""

from functools import reduce
from math import ceil
from typing import NamedTuple

import numpy as np

from fusekit.filters.regions import label_regions
from fusekit.image.arrays import Image, convert
from fusekit.image.tones import ToneCurves, sparse
from fusekit.image.transparency import replaced

_WORKING_SIDE = 1024
# A region has moved if it differs clearly somewhere. It extends as far as it differs faintly.
_CLEAR_CHANGE, _FAINT_CHANGE = 0.07, 0.03
_MARGIN = 7  # Pixels at the working size.
_NOISE_SIGMA = 1.5
_SAMPLES = 50_000


def without_ghosts(pixels: Image, reference: Image) -> Image:
    import cv2

    ours, theirs = _reduced(pixels), _reduced(reference)
    exposures = _fit_exposures(sparse(ours, _SAMPLES), sparse(theirs, _SAMPLES))
    moving = _moving(_change(ours, theirs, exposures, _NOISE_SIGMA))
    if not moving.any():
        return pixels
    share = cv2.GaussianBlur(moving * np.uint8(255), (0, 0), _MARGIN / 3)
    share = cv2.resize(share, pixels.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    return replaced(pixels, reference, exposures.to_ours, share)


class _Exposures(NamedTuple):
    to_theirs: ToneCurves
    to_ours: ToneCurves


def _reduced(image: Image) -> Image:
    import cv2

    factor = ceil(max(image.shape) / _WORKING_SIDE)
    size = [ceil(side / factor) for side in image.shape[1::-1]]
    return np.atleast_3d(cv2.resize(image, size, interpolation=cv2.INTER_AREA))


def _fit_exposures(ours: Image, theirs: Image) -> _Exposures:
    """Leave out more and more of the subject, since it bends the curves that are to find it."""
    exposures = _Exposures(ToneCurves(ours, theirs), ToneCurves(theirs, ours))
    for limit in (4 * _CLEAR_CHANGE, 2 * _CLEAR_CHANGE, _CLEAR_CHANGE, _FAINT_CHANGE):
        still = _change(ours, theirs, exposures, _NOISE_SIGMA / 3) < limit
        exposures = _Exposures(ToneCurves(ours, theirs, still), ToneCurves(theirs, ours, still))
    return exposures


def _change(ours: Image, theirs: Image, exposures: _Exposures, sigma: float) -> Image:
    """Return the smaller error of prediction: a clipped frame cannot predict, only be predicted."""
    import cv2

    def error(predicted: Image, seen: Image) -> Image:
        difference = convert(predicted, np.float32) - convert(seen, np.float32)
        return reduce(np.maximum, cv2.split(np.abs(cv2.GaussianBlur(difference, (0, 0), sigma))))

    return np.minimum(
        error(exposures.to_theirs(ours), theirs), error(exposures.to_ours(theirs), ours)
    )


def _moving(change: Image) -> Image:
    import cv2

    regions, sizes = label_regions(change > _FAINT_CHANGE)
    has_moved = np.zeros(len(sizes), np.uint8)
    has_moved[regions[change > _CLEAR_CHANGE]] = 1
    wide, narrow = (
        cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
        for radius in (3 * _MARGIN, 2 * _MARGIN)
    )
    # Closing takes in the parts of a subject that happen to match what they cover.
    return cv2.erode(cv2.dilate(has_moved[regions], wide), narrow) > 0
