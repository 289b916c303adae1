"""Tell a bracket from a focus stack: by EXIF, and then by what changes between the frames."""

from collections.abc import Sequence
from itertools import pairwise
from math import log

import numpy as np

from fusekit.fusion.corrections.registration import Pair, gray_pyramid
from fusekit.image.arrays import Image
from fusekit.image.io.pages import Shot
from fusekit.image.tones import common_tones
from fusekit.task import Evidence

LIKELY = 0.5
"""Any stack is taken for one of the two, so a task that is sure of its sources goes first."""

_HALF_A_STOP = 1.17  # The ratio of gamma-encoded values.
_FRAMES = 9  # That are compared, spread over the stack.
# Both changes are logarithms. Between exposures, sharpness seems to change by up to a quarter as
# much as brightness. In focus stacks of uneven light, it changes by more than brightness does.
_BRIGHTNESS_WEIGHT = 0.5
# How far sharpness must lead. Where EXIF gives one exposure, only plain exposure steps overrule it.
_LEAD, _LEAD_AT_ONE_EXPOSURE = 0.03, -0.1
_TILE = 32
_NOISE = 0.1  # Gray levels.


def is_bracket(evidence: Evidence) -> bool:
    if evidence.is_z_stack:
        return False
    darkest, brightest = min(evidence.brightnesses), max(evidence.brightnesses)
    stops = _stops_apart(evidence.shots)
    # Settings may also differ to keep the brightness even.
    if stops is not None and stops > 0.5 and brightest > _HALF_A_STOP**0.5 * darkest:
        return True
    if brightest <= _HALF_A_STOP * darkest:
        return False
    if min(evidence.thumbnails[0].shape[:2]) < _TILE:  # Too small to show a sharpness.
        return True
    lead = _LEAD if stops is None or stops > 0.5 else _LEAD_AT_ONE_EXPOSURE
    # Movement passes for a change of sharpness, but is dear to undo, so that comes second.
    return any(_sharpness_lead(evidence, registered) < lead for registered in (False, True))


def _stops_apart(shots: Sequence[Shot]) -> float | None:
    """Return the range of the exposures, by the settings that every frame records."""
    if not all(shot.seconds and shot.seconds > 0 for shot in shots):
        return None
    settings = np.array([(shot.seconds, shot.iso or 0, shot.f_number or 0) for shot in shots])
    known = (settings > 0).all(axis=0)
    return float(np.ptp(np.log2(settings[:, known]) @ np.array([1, 1, -2])[known]))


def _sharpness_lead(evidence: Evidence, registered: bool) -> float:
    """Return how much more sharpness changes than brightness, between frames of like brightness."""
    count, brightnesses = len(evidence.labels), np.add(evidence.brightnesses, 1e-6)
    chosen = np.unique(np.linspace(0, count - 1, _FRAMES).round().astype(int)).tolist()
    pyramids = {index: gray_pyramid(evidence.thumbnails[index]) for index in chosen}
    leads = []
    for dark, bright in pairwise(sorted(chosen, key=brightnesses.__getitem__)):
        first, second = (pyramids[index][1] for index in (dark, bright))
        if registered:
            first, second = _in_register(Pair(pyramids[dark], pyramids[bright]), first, second)
        step = log(brightnesses[bright] / brightnesses[dark])
        leads.append(_sharpness_change(first, second) - _BRIGHTNESS_WEIGHT * step)
    return float(np.median(leads))


def _in_register(pair: Pair, first: Image, second: Image) -> tuple[Image, Image]:
    import cv2

    matrix = pair.register("similarity").matrix
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP  # Any other would blur.
    size = first.shape[::-1]
    return first, cv2.warpAffine(
        second, matrix[:2], size, flags=flags, borderMode=cv2.BORDER_REFLECT
    )


def _sharpness_change(first: Image, second: Image) -> float:
    """Compare the ratios of fine to coarse detail, tile by tile, once the tones are matched."""
    import cv2

    def tiled(plane: Image) -> Image:
        size = [max(side // _TILE, 1) for side in plane.shape[::-1]]
        return cv2.resize(plane, size, interpolation=cv2.INTER_AREA)

    coarse, strengths, sharpness = [], [], []
    tables = common_tones(first[::2, ::2], second[::2, ::2])
    for plane, table in zip((first, second), tables, strict=True):
        fine = cv2.GaussianBlur(cv2.LUT(plane, table), (5, 5), 0.8)
        middle = cv2.GaussianBlur(fine, (11, 11), 1.8)
        coarse.append(middle - cv2.blur(middle, (15, 15)))
        strengths.append(np.sqrt(tiled(coarse[-1] ** 2)) + _NOISE)
        sharpness.append((np.sqrt(tiled((fine - middle) ** 2)) + _NOISE) / strengths[-1])
    # A tile counts if it shows the same thing in both frames, which a moving subject does not.
    likeness = tiled(coarse[0] * coarse[1]) / (strengths[0] * strengths[1])
    weights = np.minimum(*strengths) * likeness.clip(0) ** 2 + 1e-9
    return float(np.average(np.abs(np.log(sharpness[0] / sharpness[1])), weights=weights))
