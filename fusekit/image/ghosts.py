"""Keep a moving subject single, whatever the method.

Where a frame disagrees with the reference by more than their exposures explain, it is replaced by
the reference, brought to its own exposure.
"""

from math import ceil

import numpy as np

from fusekit.image.arrays import Image, convert
from fusekit.image.tones import ToneCurves
from fusekit.image.transparency import replaced

_WORKING_SIDE = 1024
# A region has moved if it differs clearly somewhere. It extends as far as it differs faintly.
_CLEAR_CHANGE, _FAINT_CHANGE = 0.07, 0.03
_MARGIN = 7  # Pixels at the working size.


def without_ghosts(pixels: Image, reference: Image) -> Image:
    import cv2

    ours, theirs = _reduced(pixels), _reduced(reference)
    moving = _moving(ours, theirs, None)
    moving = _moving(ours, theirs, ~moving)  # The subject itself has bent the first curves.
    if not moving.any():
        return pixels
    share = cv2.GaussianBlur(moving * np.uint8(255), (0, 0), _MARGIN / 3)
    share = cv2.resize(share, pixels.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    return replaced(pixels, reference, ToneCurves(theirs, ours, ~moving), share)


def _reduced(image: Image) -> Image:
    import cv2

    factor = ceil(max(image.shape) / _WORKING_SIDE)
    size = [ceil(side / factor) for side in image.shape[1::-1]]
    return np.atleast_3d(cv2.resize(image, size, interpolation=cv2.INTER_AREA))


def _moving(ours: Image, theirs: Image, still: Image | None) -> Image:
    import cv2

    from fusekit.filters.regions import label_regions

    # A clipped frame predicts nothing, but can be predicted: so the smaller error counts.
    change = np.minimum(_surprise(ours, theirs, still), _surprise(theirs, ours, still))
    regions, sizes = label_regions(change > _FAINT_CHANGE)
    has_moved = np.zeros(len(sizes), np.uint8)
    has_moved[regions[change > _CLEAR_CHANGE]] = 1
    wide, narrow = (
        cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
        for radius in (3 * _MARGIN, 2 * _MARGIN)
    )
    # Closing takes in the parts of a subject that happen to match what they cover.
    return cv2.erode(cv2.dilate(has_moved[regions], wide), narrow) > 0


def _surprise(known: Image, other: Image, still: Image | None) -> Image:
    """Return how far `other` is from its prediction, in the channel where it is furthest."""
    import cv2

    error = convert(ToneCurves(known, other, still)(known), np.float32) - convert(other, np.float32)
    return np.abs(np.atleast_3d(cv2.GaussianBlur(error, (0, 0), 1.5))).max(axis=2)
