"""Find the motion between two frames that differ in exposure or focus.

Both frames get one tone curve, and then a band-pass filter of even contrast. Gauss-Newton steps on
their strongest edges refine the motion from the top of a pyramid down. Robust weights keep a moving
subject or a blurred region from pulling on it.

References
----------
S. Benhimane, E. Malis, "Real-time image-based tracking of planes using efficient second-order
minimization", IROS, 2004.
"""

from math import ceil, sqrt
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fusekit.image.arrays import Image

Motion: TypeAlias = Literal["shift", "similarity", "homography"]
Matrix: TypeAlias = NDArray[np.floating]
"""3×3, from a pixel (x, y, 1) of one frame to the same spot in another."""
Plane: TypeAlias = NDArray[np.float32]
Pyramid: TypeAlias = dict[int, Image]
"""8-bit gray planes by their factor of reduction, the finest first."""

_UNIT = np.eye(9, dtype=np.float32).reshape(3, 3, 3, 3)
_SHIFTS = [_UNIT[0, 2], _UNIT[1, 2]]
_GENERATORS: dict[Motion, Plane] = {
    "shift": np.array(_SHIFTS),
    "similarity": np.array([*_SHIFTS, _UNIT[0, 0] + _UNIT[1, 1], _UNIT[1, 0] - _UNIT[0, 1]]),
    "homography": _UNIT.reshape(9, 3, 3)[:8],
}
_COARSEST_SIDE = 48
_CANDIDATES = 60_000  # Of which the strongest third is tracked.
_NOISE = 0.5  # Gray levels. Fainter detail is not brought up to full contrast.
_RIM = 0.04  # Of a frame's shorter side. Filters go wrong there, and earlier tools leave borders.
_OUTLIER = 0.5  # The misfit that halves a point's weight, where the detail's contrast is 1.
_BLOCK = 16
_TELLING_SIDE = 96  # Smaller planes can correlate by chance.
_STEPS = 30
_SETTLED = 0.01  # Pixels.


class Match(NamedTuple):
    """A motion between two frames.

    Attributes
    ----------
    correlation
        Of their detail under that motion, at the scale where it is highest.
    doubt
        The standard error of the least certain corner, in pixels of the finest level.
    """

    matrix: Matrix
    correlation: float
    doubt: float


def gray_pyramid(pixels: Image, longest_side: int) -> Pyramid:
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


def register(fixed: Pyramid, moving: Pyramid, motion: Motion) -> Match:
    """Find where each pixel of `fixed` lies in `moving`, at their full size."""
    match = Match(np.eye(3), 0, 0)
    for factor in reversed(fixed):
        zoom = np.diag([factor, factor, 1.0])
        start = np.linalg.inv(zoom) @ match.matrix @ zoom
        ours, theirs = map(_detail, _in_common_tones(fixed[factor], moving[factor], start))
        is_top = factor == max(fixed)
        # A few pixels cannot pin down a perspective.
        is_early = motion == "homography" and is_top and len(fixed) > 1
        tracker = _Tracker(ours, theirs, "similarity" if is_early else motion)
        starts = [start, _likeliest_shift(ours, theirs)] if is_top else [start]
        found = max(map(tracker.refine, starts), key=lambda each: each.correlation)
        is_telling = min(ours.shape) >= _TELLING_SIDE or factor == min(fixed)
        correlation = max(match.correlation, found.correlation if is_telling else 0)
        match = Match(zoom @ found.matrix @ np.linalg.inv(zoom), correlation, found.doubt)
    return match


def corners(shape: tuple[int, ...]) -> NDArray[np.floating]:
    """Return the top left, top right, bottom left and bottom right pixels, as x and y."""
    right, bottom = shape[1] - 1.0, shape[0] - 1.0
    return np.array([[0, right, 0, right], [0, 0, bottom, bottom]])


def moved(matrix: Matrix, points: NDArray[np.floating]) -> NDArray[np.floating]:
    """Apply a motion to 2×N points."""
    mapped = matrix[:, :2] @ points + matrix[:, 2:]
    return mapped[:2] / mapped[2]


def _in_common_tones(fixed: Image, moving: Image, matrix: Matrix) -> list[Plane]:
    """Give two planes one histogram. Where either is clipped, both become flat."""
    import cv2

    step = max(min(fixed.shape) // 128, 1)
    grid = fixed[::step, ::step]
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    to_moving = matrix @ np.diag([step, step, 1.0])
    interior = _without_rim(np.ones_like(fixed))
    seen, inside = (
        cv2.warpPerspective(plane, to_moving, grid.shape[::-1], flags=flags)
        for plane in (moving, interior)
    )
    inside &= interior[::step, ::step]
    shares = np.linspace(0, 1, 65)
    counts = [np.bincount(each[inside > 0], minlength=256) + 1e-3 for each in (grid, seen)]
    ranks = [(np.cumsum(each) - each / 2) / each.sum() for each in counts]
    slopes = [np.diff(np.interp(shares, rank, np.arange(256))) for rank in ranks]
    curve = np.r_[0, np.cumsum(np.minimum(*slopes))]
    tables = (np.interp(rank, shares, curve).astype(np.float32) for rank in ranks)
    return [cv2.LUT(plane, table) for plane, table in zip((fixed, moving), tables, strict=True)]


def _detail(plane: Plane) -> Plane:
    """Keep the detail of a few pixels' size, at a contrast that is even across the frame."""
    import cv2

    band = cv2.GaussianBlur(plane, (7, 7), 1.2)
    band -= cv2.blur(band, (9, 9))
    band /= cv2.blur(np.abs(band), (15, 15)) + np.float32(_NOISE)
    return _without_rim(band)


def _without_rim(plane: Image) -> Image:
    rim = ceil(_RIM * min(plane.shape))
    plane[:rim] = plane[-rim:] = plane[:, :rim] = plane[:, -rim:] = 0
    return plane


def _likeliest_shift(ours: Plane, theirs: Plane) -> Matrix:
    """Find the peak of the cross-correlation, to start from where a shift is too long to track."""
    spectrum = np.fft.rfft2(theirs) * np.fft.rfft2(ours).conj()
    scores = np.fft.fftshift(np.fft.irfft2(spectrum, ours.shape))
    down, across = np.unravel_index(scores.argmax(), scores.shape) - np.array(scores.shape) // 2
    return np.array([[1.0, 0, across], [0, 1, down], [0, 0, 1]])


def _with_slopes(plane: Plane) -> list[Plane]:
    import cv2

    return [plane, *(cv2.Sobel(plane, -1, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0))]


class _Tracker:
    """Follows the strongest edges of one plane of detail into another."""

    def __init__(self, ours: Plane, theirs: Plane, motion: Motion) -> None:
        height, width = ours.shape
        step, planes = ceil(sqrt(ours.size / _CANDIDATES)), _with_slopes(ours)
        strength = planes[1][::step, ::step] ** 2 + planes[2][::step, ::step] ** 2
        cut = np.partition(strength.ravel(), 2 * strength.size // 3)[2 * strength.size // 3]
        chosen = np.flatnonzero(strength >= cut)[: _CANDIDATES // 2]
        rows, columns = (step * index for index in np.unravel_index(chosen, strength.shape))
        self._ours = np.array([plane[rows, columns] for plane in planes])
        self._theirs = _with_slopes(theirs)
        self._points = np.array([columns, rows], np.float32)
        self._blocks = rows // _BLOCK * ceil(width / _BLOCK) + columns // _BLOCK
        self._corners = corners(ours.shape)

        # Steps are solved for in units of half the frame, about its centre, where they are alike.
        self._radius = max(width, height) / 2
        self._to_pixels = np.array(
            [[self._radius, 0, width / 2], [0, self._radius, height / 2], [0, 0, 1]]
        )
        self._generators = _GENERATORS[motion]
        self._flows = self._flows_at(self._points)

    def refine(self, matrix: Matrix) -> Match:
        for _ in range(_STEPS):
            inverse_normal, pulls, correlation = self._linearize(matrix)
            step = inverse_normal @ pulls.sum(axis=1)
            change = np.eye(3) + np.tensordot(step / self._radius, self._generators, 1)
            matrix = matrix @ self._to_pixels @ change @ np.linalg.inv(self._to_pixels)
            if np.abs(step).max() < _SETTLED:
                break
        # Neighbouring pixels err together, so the standard error is taken over blocks of them.
        steps = inverse_normal @ [np.bincount(self._blocks, pull) for pull in pulls]
        moves = np.tensordot(steps.T, self._flows_at(self._corners), 1)
        return Match(matrix, correlation, sqrt((moves**2).sum(axis=(0, 1)).max()))

    def _flows_at(self, points: NDArray[np.floating]) -> Plane:
        """Return how far each of P parameters moves 2×N points, as P×2×N."""
        units = moved(np.linalg.inv(self._to_pixels), points).astype(np.float32)
        flows = self._generators[..., :2] @ units + self._generators[..., 2:]
        return flows[:, :2] - units * flows[:, 2:]

    def _linearize(self, matrix: Matrix) -> tuple[Matrix, Plane, float]:
        """Return the inverse normal matrix, each point's pull on it, and the correlation."""
        import cv2

        x, y = moved(matrix.astype(np.float32), self._points)[:, None]
        theirs = np.concatenate([cv2.remap(each, x, y, cv2.INTER_LINEAR) for each in self._theirs])
        a, b = self._ours[0], theirs[0]
        correlation = float(a @ b) / max(sqrt(float(a @ a) * float(b @ b)), 1e-9)
        misfit = a - b
        slopes = (self._ours[1:] + theirs[1:]) / 2
        jacobian = self._flows[:, 0] * slopes[0] + self._flows[:, 1] * slopes[1]
        weighted = jacobian * ((a * b != 0) / (1 + (misfit / _OUTLIER) ** 2))
        normal = (weighted @ jacobian.T).astype(np.float64) + 1e-3 * np.eye(len(jacobian))
        return np.linalg.inv(normal), weighted * misfit, correlation
