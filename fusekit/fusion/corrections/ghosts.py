"""Keep a moving subject single, whatever the method.

Where a frame disagrees with the reference by more than their exposures explain, it is replaced by
the reference, brought to its own exposure.
"""

from collections.abc import Iterable
from functools import reduce
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np

from fusekit.filters.regions import label_regions
from fusekit.fusion.corrections.registration import band_pass, gray_pyramid, without_rim
from fusekit.image.arrays import Image, convert
from fusekit.image.tones import ToneCurves, common_tones, sparse
from fusekit.image.transparency import replaced

_WORKING_SIDE = 1024
# A region has moved if it differs clearly somewhere. It extends as far as it differs faintly.
_CLEAR_CHANGE, _FAINT_CHANGE = 0.07, 0.03
_GLARING_CHANGE = 0.25
_CLIPPED, _MOST_CLIPPED = 0.94, 0.5  # A level, and a share of the frame.
_MARGIN = 7  # Pixels at the working size.
_NOISE_SIGMA, _NOISE_MARGIN = 1.5, 5
_SAMPLES = 50_000
# Detail is alike by 1 if it is the same, and by 0 if it is unrelated or only one frame has it.
_LEAST_LIKENESS, _FAINT_DETAIL = 0.4, 2.0  # The second in squared gray levels.
# A plain subject changes shape only along its outline, which is still this share of it.
_SMALLEST_SUBJECT, _LEAST_RESHAPED = 64, 0.1


def shows_movement(thumbnails: Iterable[Image]) -> bool:
    """Tell whether something moved between any two neighbours, of frames from dark to bright."""
    for ours, theirs in pairwise(thumbnails):
        reshaped = _reshaped(ours, theirs)
        if np.count_nonzero(reshaped) >= _SMALLEST_SUBJECT:
            change = _change(ours, theirs, _fit_exposures(ours, theirs), _NOISE_SIGMA)
            noise = float(np.median(sparse(change, _SAMPLES)))  # Most of a scene is still.
            change /= max(1, _NOISE_MARGIN * noise / _CLEAR_CHANGE)
            if _evident_ghosts(change, reshaped, theirs).any():
                return True
    return False


def without_ghosts(pixels: Image, reference: Image, *, demanded: bool) -> Image:
    """Unless it is `demanded`, leave what changes in tone alone, as flare and vivid colours do."""
    import cv2

    ours, theirs = _reduced(pixels), _reduced(reference)
    exposures = _fit_exposures(ours, theirs)
    change = _change(ours, theirs, exposures, _NOISE_SIGMA)
    if demanded:
        moving = _with_margin(_subjects(change))
    else:
        moving = _evident_ghosts(change, _reshaped(ours, theirs), theirs)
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
    ours, theirs = sparse(ours, _SAMPLES), sparse(theirs, _SAMPLES)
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


def _reshaped(ours: Image, theirs: Image) -> Image:
    """Mark where the detail has another shape, which no change of exposure gives it."""
    import cv2

    planes = [gray_pyramid(image)[1] for image in (ours, theirs)]
    tables = common_tones(*(sparse(plane, _SAMPLES) for plane in planes))
    a, b = (band_pass(cv2.LUT(*each)) for each in zip(planes, tables, strict=True))
    shared, total = (cv2.blur(each, (11, 11)) for each in (2 * a * b, a * a + b * b))
    return without_rim(shared + _FAINT_DETAIL < _LEAST_LIKENESS * (total + _FAINT_DETAIL))


def _subjects(change: Image, proof: Image | None = None) -> Image:
    """Mark the regions that changed clearly. If `proof` is given, it must mark a part of each."""
    regions, sizes = label_regions(change > _FAINT_CHANGE)
    is_clear = change > _CLEAR_CHANGE
    clear = np.bincount(regions[is_clear], minlength=len(sizes))
    if proof is None:
        return (clear > 0)[regions]
    proven = np.bincount(regions[is_clear & proof], minlength=len(sizes))
    return (proven >= np.maximum(_SMALLEST_SUBJECT, _LEAST_RESHAPED * clear))[regions]


def _clipped(image: Image) -> Image:
    """Mark what is white in any channel, with a margin."""
    import cv2

    brightest = convert(reduce(np.maximum, cv2.split(image)), np.float32)
    return cv2.dilate(brightest, np.ones((2 * _MARGIN, 2 * _MARGIN))) > _CLIPPED


def _evident_ghosts(change: Image, reshaped: Image, reference: Image) -> Image:
    """Mark what surely moved, and is better replaced.

    Where the reference is clipped it is a poor stand-in, so only a glaring ghost gives way to it.
    If much of it is clipped, its tone curves are too steep there for even that.
    """
    clipped = _clipped(reference)
    if clipped.mean() > _MOST_CLIPPED:
        return _with_margin(_subjects(change, reshaped & ~clipped)) & ~clipped
    return _with_margin(_subjects(change, reshaped & (~clipped | (change > _GLARING_CHANGE))))


def _with_margin(subjects: Image) -> Image:
    import cv2

    wide, narrow = (
        cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
        for radius in (3 * _MARGIN, 2 * _MARGIN)
    )
    # Closing takes in the parts of a subject that happen to match what they cover.
    return cv2.erode(cv2.dilate(subjects.view(np.uint8), wide), narrow) > 0
