"""Specimens that give off their own light, so that nothing in them hides anything else."""

from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np

from fusekit.filters import Mask, mix, unit_gray
from fusekit.fuser import Stack
from fusekit.image.arrays import Image, convert
from fusekit.typing import FocusMap, Plane
from fusekit_originals.layered.cells import resized
from fusekit_originals.layered.fuser import Specimen

_ZONES = 6, 6  # They are wider than the blur, which therefore hardly changes their light.
_GAMMAS = 1, 2.2  # A file may hold linear light, or its encoded form.
_HIGHEST_GROUND = 0.1  # Of the range of the grays.
_MOST_LASTING_CONTRAST = 0.75
_LASTING_IN_ZONES, _LASTING_IN_ALL = 0.7, 0.88
_SPOT = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11))  # Wider than a bead or a filament.
_CORE = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
_LEAST_RISE, _CREST, _LEAST_LOSS = 0.12, 0.85, 0.07  # Of a peak's height.
# A faint peak near a bright one is mostly where the rims of two blurs cross.
_FAINTEST, _HAZE = 0.04, np.ones((31, 31), np.uint8)
_EDGE = 3  # At a frame's edge, any slope ends in a peak.
_NOISE_PEAK = 3  # In standard deviations.


class Glow:
    """Takes the gray cells of each frame, and tells what kind of specimen they show."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.dimmest, self.brightest = np.ones(shape, np.float32), np.zeros(shape, np.float32)
        self._zones: list[list[Plane]] = []

    def add(self, gray: Plane) -> None:
        np.minimum(self.dimmest, gray, out=self.dimmest)
        np.maximum(self.brightest, gray, out=self.brightest)
        self._zones.append([resized(cv2.pow(gray, gamma), _ZONES) for gamma in _GAMMAS])

    def specimen(self) -> Specimen:
        """Out of focus, what glows fades into the dark, while an opaque scene keeps its shapes.

        A lens only spreads that light. A confocal microscope rejects it.
        """
        low, high = self.dimmest.min(), self.brightest.max()
        is_dark = self.dimmest.mean() - low < _HIGHEST_GROUND * (high - low)
        if not (is_dark and self.dimmest.std() < _MOST_LASTING_CONTRAST * self.brightest.std()):
            return "opaque"
        light: Plane = np.array(self._zones)
        light -= light.min(axis=(0, 2, 3), keepdims=True)
        # A wide blur carries light from zone to zone, but keeps that of the whole frame.
        whole = light.sum(axis=(2, 3), keepdims=True)
        lasts = _lasts(light, _LASTING_IN_ZONES) or _lasts(whole, _LASTING_IN_ALL)
        return "glowing" if lasts else "sectioned"


def _lasts(light: Plane, share: float) -> bool:
    """Tell whether dim frames have this share of the brightest ones' light, at either gamma."""
    # Not the very dimmest frame, whose flash may have failed.
    dim = np.quantile(light, 0.25, axis=0, method="lower")
    return bool((dim.sum(axis=(1, 2)) >= share * light.max(axis=0).sum(axis=(1, 2))).any())


def projection(frames: Sequence[Image] | Stack) -> tuple[Image, FocusMap]:
    """Return the brightest sample of each pixel and channel, and the frame that is brightest."""
    image, focus_map = frames[0].copy(), np.zeros(frames[0].shape[:2], np.uint16)
    most = np.zeros(focus_map.shape, np.float32)
    for index, frame in enumerate(frames):
        np.maximum(image, frame, out=image)
        gray = cv2.blur(unit_gray(frame), (3, 3))
        np.putmask(focus_map, gray > most, index)
        np.maximum(most, gray, out=most)
    return image, focus_map


def with_all_peaks(fused: Image, frames: Sequence[Image] | Stack) -> Image:
    """Give each point and line of light the height that it has in its brightest frame.

    The maximum projection has them all, but also the haze of every frame, which stays out.
    """
    brightest = reduce(np.maximum, frames)
    is_lost = np.zeros(fused.shape[:2], bool)
    for channel in range(fused.shape[2]):
        is_lost |= _lost_peaks(*(convert(x[..., channel], np.float32) for x in (fused, brightest)))
    is_lost[:_EDGE] = is_lost[-_EDGE:] = is_lost[:, :_EDGE] = is_lost[:, -_EDGE:] = False
    around = cv2.GaussianBlur(cv2.dilate(is_lost.astype(np.float32), _CORE), (5, 5), 0)
    return mix(around, np.maximum(brightest, fused), fused)


def _lost_peaks(fused: Plane, brightest: Plane) -> Mask:
    smooth = cv2.GaussianBlur(brightest, (3, 3), 0)
    noise = 2 * np.median(np.abs(brightest - smooth)[::3, ::3])
    height = smooth - smooth.min()
    rise = cv2.morphologyEx(smooth, cv2.MORPH_TOPHAT, _SPOT)
    is_peak: Mask = rise > np.maximum(_LEAST_RISE * height, _NOISE_PEAK * noise)
    is_peak &= height > _CREST * cv2.dilate(height, None, iterations=2)
    is_peak &= rise > _FAINTEST * cv2.dilate(rise, _HAZE)
    return is_peak & (brightest - cv2.dilate(fused, None) > _LEAST_LOSS * height)
