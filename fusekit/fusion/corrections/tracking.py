"""Refine a motion between two planes of detail, by Gauss-Newton steps on their strongest edges.

Robust weights keep a moving subject or a blurred region from pulling on it.

References
----------
S. Benhimane, E. Malis, "Real-time image-based tracking of planes using efficient second-order
minimization", IROS, 2004.
"""

from math import ceil, sqrt
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fusekit.typing import Plane

Motion: TypeAlias = Literal["shift", "similarity", "homography"]
Matrix: TypeAlias = NDArray[np.floating]
"""3×3, from a pixel (x, y, 1) of one frame to the same spot in another."""

_UNIT = np.eye(9, dtype=np.float32).reshape(3, 3, 3, 3)
_SHIFTS = [_UNIT[0, 2], _UNIT[1, 2]]
_GENERATORS: dict[Motion, Plane] = {
    "shift": np.array(_SHIFTS),
    "similarity": np.array([*_SHIFTS, _UNIT[0, 0] + _UNIT[1, 1], _UNIT[1, 0] - _UNIT[0, 1]]),
    "homography": _UNIT.reshape(9, 3, 3)[:8],
}
_CROSS = np.array([[0, 1, -1, 0, 0], [0, 0, 0, 1, -1]], np.float32)[..., None]
_CANDIDATES = 60_000  # Of which the strongest third is tracked.
_OUTLIER = 0.5  # The misfit that halves a point's weight, where the detail's contrast is 1.
_BLOCK = 16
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


def corners(shape: tuple[int, ...]) -> NDArray[np.floating]:
    """Return the top left, top right, bottom left and bottom right pixels, as x and y."""
    right, bottom = shape[1] - 1.0, shape[0] - 1.0
    return np.array([[0, right, 0, right], [0, 0, bottom, bottom]])


def moved(matrix: Matrix, points: NDArray[np.floating]) -> NDArray[np.floating]:
    """Apply a motion to 2×N points."""
    mapped = matrix[:, :2] @ points + matrix[:, 2:]
    return mapped[:2] / mapped[2]


def largest_move(matrix: Matrix, shape: tuple[int, ...]) -> float:
    return float(np.hypot(*(moved(matrix, corners(shape)) - corners(shape))).max())


def _samples(plane: Plane, points: Plane) -> Plane:
    """Return a plane's values at 2×…×N points, between its pixels."""
    import cv2

    return cv2.remap(plane, *points.reshape(2, -1, points.shape[-1]), cv2.INTER_LINEAR)


def _with_slopes(plane: Plane, points: Plane) -> Plane:
    """Return the value and the slopes across and down at 2×N points, as 3×N."""
    value, right, left, below, above = _samples(plane, points[:, None] + _CROSS)
    return np.array([value, (right - left) / 2, (below - above) / 2])


def _correlation(a: Plane, b: Plane) -> float:
    return float(a @ b) / max(sqrt(float(a @ a) * float(b @ b)), 1e-9)


class Tracker:
    """Follows the strongest edges of one plane of detail into another."""

    def __init__(self, ours: Plane, theirs: Plane) -> None:
        height, width = ours.shape
        step = ceil(sqrt(ours.size / _CANDIDATES))
        grid = np.mgrid[:height:step, :width:step][::-1].reshape(2, -1)
        parts = np.array_split(grid.astype(np.float32), 4, axis=1)  # OpenCV's limit is 32,767.
        found = np.hstack([_with_slopes(ours, each) for each in parts])
        strength = found[1] ** 2 + found[2] ** 2
        cut = np.partition(strength, 2 * strength.size // 3)[2 * strength.size // 3]
        chosen = np.flatnonzero(strength >= cut)[: _CANDIDATES // 2]
        columns, rows = grid[:, chosen]
        self._ours, self._theirs = found[:, chosen], theirs
        self._points = np.array([columns, rows], np.float32)
        self._blocks = rows // _BLOCK * ceil(width / _BLOCK) + columns // _BLOCK
        self._corners = corners(ours.shape)

        # Steps are solved for in units of half the frame, about its centre, where they are alike.
        self._radius = max(width, height) / 2
        self._to_pixels = np.array(
            [[self._radius, 0, width / 2], [0, self._radius, height / 2], [0, 0, 1]]
        )

    def correlation(self, matrix: Matrix) -> float:
        return _correlation(self._ours[0], _samples(self._theirs, self._moved(matrix))[0])

    def refine(self, matrix: Matrix, motion: Motion) -> Match:
        generators = _GENERATORS[motion]
        flows = self._flows_at(self._points, generators)
        for _ in range(_STEPS):
            inverse_normal, pulls, correlation = self._linearize(matrix, flows)
            step = inverse_normal @ pulls.sum(axis=1)
            change = np.eye(3) + np.tensordot(step / self._radius, generators, 1)
            matrix = matrix @ self._to_pixels @ change @ np.linalg.inv(self._to_pixels)
            if np.abs(step).max() < _SETTLED:
                break
        # Neighbouring pixels err together, so the standard error is taken over blocks of them.
        steps = inverse_normal @ [np.bincount(self._blocks, pull) for pull in pulls]
        moves = np.tensordot(steps.T, self._flows_at(self._corners, generators), 1)
        return Match(matrix, correlation, sqrt((moves**2).sum(axis=(0, 1)).max()))

    def _flows_at(self, points: NDArray[np.floating], generators: Plane) -> Plane:
        """Return how far each of P parameters moves 2×N points, as P×2×N."""
        units = moved(np.linalg.inv(self._to_pixels), points).astype(np.float32)
        flows = generators[..., :2] @ units + generators[..., 2:]
        return flows[:, :2] - units * flows[:, 2:]

    def _moved(self, matrix: Matrix) -> Plane:
        return moved(matrix.astype(np.float32), self._points).astype(np.float32, copy=False)

    def _linearize(self, matrix: Matrix, flows: Plane) -> tuple[Matrix, Plane, float]:
        """Return the inverse normal matrix, each point's pull on it, and the correlation."""
        theirs = _with_slopes(self._theirs, self._moved(matrix))
        a, b = self._ours[0], theirs[0]
        misfit = a - b
        slopes = (self._ours[1:] + theirs[1:]) / 2
        jacobian = flows[:, 0] * slopes[0] + flows[:, 1] * slopes[1]
        weighted = jacobian * ((a * b != 0) / (1 + (misfit / _OUTLIER) ** 2))
        normal = (weighted @ jacobian.T).astype(np.float64) + 1e-3 * np.eye(len(jacobian))
        return np.linalg.inv(normal), weighted * misfit, _correlation(a, b)
