"""Find the motion between two frames that differ in exposure or focus.

Both frames get one tone curve, and then a band-pass filter of even contrast. The motion is tracked
from the top of a pyramid down.
"""

from math import ceil, inf
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fusekit.fusion.corrections.tracking import Match, Matrix, Motion, Tracker
from fusekit.image.arrays import Image
from fusekit.image.tones import common_tones
from fusekit.typing import Plane

Pyramid: TypeAlias = dict[int, Image]
"""8-bit gray planes by their factor of reduction, the finest first."""

_COARSEST_SIDE = 48
_NOISE = 0.5  # Gray levels. Fainter detail is not brought up to full contrast.
_RIM = 0.04  # Of a frame's shorter side. Filters go wrong there, and earlier tools leave borders.
_TELLING_SIDE = 96  # Smaller planes can correlate by chance.
_WEAK = 0.5  # Below this correlation, most of the detail at a scale is not shared.
_LEAST_MISFIT = 0.01  # What rounding and resampling leave.
_CONTRADICTION = 1.05  # A ratio of misfits.
_CLEAR_DETAIL, _LEAST_COVER = 1, 0.15  # Gray levels, over a share of the frame.
_WHITE_NOISE = 0.4  # Its detail is a quarter as strong as its grain. A photograph's is over half.


def gray_pyramid(pixels: Image, longest_side: float = inf) -> Pyramid:
    """Halve an H×W×C image again and again, and keep the levels that are no longer than given."""
    import cv2

    plane = pixels.astype(np.float32) if pixels.dtype == np.float64 else pixels
    plane = cv2.cvtColor(plane, cv2.COLOR_RGB2GRAY) if plane.shape[2] == 3 else plane[..., 0]
    factor = 1
    while max(plane.shape) > longest_side:
        plane, factor = cv2.pyrDown(plane), 2 * factor
    if plane.dtype != np.uint8:  # Deep frames may be linear, with all their detail near black.
        plane = np.sqrt(plane.clip(0), dtype=np.float32)
        plane = cv2.convertScaleAbs(plane, alpha=255 / max(float(plane.max()), 1e-6))
    levels = {factor: plane}
    while min(plane.shape) >= 2 * _COARSEST_SIDE:
        plane, factor = cv2.pyrDown(plane), 2 * factor
        levels[factor] = plane
    return levels


class Pair:
    """Two frames. A motion says where each pixel of `fixed` lies in `moving`, at full size."""

    def __init__(self, fixed: Pyramid, moving: Pyramid) -> None:
        self._fixed, self._moving = fixed, moving
        self._trackers: dict[int, Tracker] = {}
        self._shift: Matrix = np.eye(3)

    def register(self, motion: Motion) -> Match:
        match, top = Match(np.eye(3), 0, 0), max(self._fixed)
        for factor in reversed(self._fixed):
            start = _at_level(match.matrix, factor)
            tracker = self._tracker(factor, start)
            # A few pixels cannot pin down a perspective.
            is_early = motion == "homography" and factor == top and len(self._fixed) > 1
            starts = [start, self._shift] if factor == top else [start]
            tried = [tracker.refine(each, "similarity" if is_early else motion) for each in starts]
            found = max(tried, key=lambda each: each.correlation)
            matrix = _at_level(found.matrix, 1 / factor)
            # Blur moves fine edges about, where the coarse ones know better.
            if found.correlation < _WEAK <= match.correlation and self._is_worse(matrix, match):
                break
            is_telling = min(self._fixed[factor].shape) >= _TELLING_SIDE
            correlation = found.correlation if is_telling or factor == min(self._fixed) else 0
            doubt = found.doubt * factor / min(self._fixed)
            match = Match(matrix, max(match.correlation, correlation), doubt)
        return match

    def misfits(self, matrix: Matrix) -> NDArray[np.floating]:
        """Return what remains after a motion, at each scale that was registered, coarsest first."""
        trackers = self._trackers.items()
        correlations = [each.correlation(_at_level(matrix, factor)) for factor, each in trackers]
        return 1 + _LEAST_MISFIT - np.array(correlations)

    @property
    def coarsest_pixel(self) -> int:
        return max(self._fixed)

    def has_structure(self) -> bool:
        """Tell whether both frames show enough that they would match if they were in register."""
        import cv2

        for pyramid in (self._fixed, self._moving):
            finest = pyramid[min(pyramid)].astype(np.float32)
            grain = finest - cv2.GaussianBlur(finest, (7, 7), 1.2)
            if band_pass(finest).std() <= _WHITE_NOISE * grain.std():
                return False
        top = max(self._fixed)
        planes = _in_common_tones(self._fixed[top], self._moving[top], np.eye(3))
        weak, strong = np.sort([cv2.blur(np.abs(band_pass(each)), (5, 5)) for each in planes], 0)
        return bool(np.mean(weak > np.maximum(_CLEAR_DETAIL, strong / 2)) > _LEAST_COVER)

    def _is_worse(self, matrix: Matrix, match: Match) -> bool:
        ratios = self.misfits(matrix) / self.misfits(match.matrix)
        return bool(ratios[:-1].min() > _CONTRADICTION)

    def _tracker(self, factor: int, start: Matrix) -> Tracker:
        if factor not in self._trackers:
            planes = _in_common_tones(self._fixed[factor], self._moving[factor], start)
            ours, theirs = map(_detail, planes)
            self._trackers[factor] = Tracker(ours, theirs)
            if factor == max(self._fixed):
                self._shift = _likeliest_shift(ours, theirs)
        return self._trackers[factor]


def _at_level(matrix: Matrix, factor: float) -> Matrix:
    return np.diag([1 / factor, 1 / factor, 1]) @ matrix @ np.diag([factor, factor, 1])


def _in_common_tones(fixed: Image, moving: Image, matrix: Matrix) -> list[Plane]:
    """Give two planes one histogram over the area that they share."""
    import cv2

    step = max(min(fixed.shape) // 128, 1)
    grid = fixed[::step, ::step]
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    to_moving = matrix @ np.diag([step, step, 1.0])
    interior = without_rim(np.ones_like(fixed))
    seen, inside = (
        cv2.warpPerspective(plane, to_moving, grid.shape[::-1], flags=flags)
        for plane in (moving, interior)
    )
    inside &= interior[::step, ::step]
    tables = common_tones(grid[inside > 0], seen[inside > 0])
    return [cv2.LUT(plane, table) for plane, table in zip((fixed, moving), tables, strict=True)]


def band_pass(plane: Plane) -> Plane:
    import cv2

    band = cv2.GaussianBlur(plane, (7, 7), 1.2)
    band -= cv2.blur(band, (9, 9))
    return band


def _detail(plane: Plane) -> Plane:
    """Keep the detail of a few pixels' size, at a contrast that is even across the frame."""
    import cv2

    band = band_pass(plane)
    contrast = cv2.blur(np.abs(band), (15, 15))
    contrast += _NOISE
    band /= contrast
    return without_rim(band)


def without_rim(plane: Image) -> Image:
    rim = ceil(_RIM * min(plane.shape))
    plane[:rim] = plane[-rim:] = plane[:, :rim] = plane[:, -rim:] = 0
    return plane


def _likeliest_shift(ours: Plane, theirs: Plane) -> Matrix:
    """Find the peak of the cross-correlation, to start from where a shift is too long to track."""
    spectrum = np.fft.rfft2(theirs) * np.fft.rfft2(ours).conj()
    scores = np.fft.fftshift(np.fft.irfft2(spectrum, ours.shape))
    down, across = np.unravel_index(scores.argmax(), scores.shape) - np.array(scores.shape) // 2
    return np.array([[1.0, 0, across], [0, 1, down], [0, 0, 1]])
