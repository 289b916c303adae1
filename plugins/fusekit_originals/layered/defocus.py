"""Measure how much more blurred one frame is than another, and blur the other to match."""

import cv2
import numpy as np

from fusekit.typing import Plane
from fusekit_originals.layered._disc_kernels import blur_cells, misfits, running_sums

PATCH = 32

_SMALLEST, _RATIO, _TRIALS = 1.2, 1.28, 14  # The last but one, of 23 pixels, measures up to 26.
_REACH = 32
_FIT_SIDE = PATCH // 2
_POOLING = 2.0  # In squares of that side.
_NOISE_FLOOR = 2e-6
_BORROWED_TRUST = 0.1


def blur_radii(first: Plane, second: Plane) -> tuple[Plane, Plane]:
    """Return, for each patch of two planes of light, the disc that turns each into the other.

    Where a plane is not the sharper, no disc fits, and the patch takes its neighbours' radius. That
    carries a foreground's radius out over the band which it veils. A thin foreground fits nowhere.
    It takes the radius of its background, since two layers are equally far from each other.
    """
    votes = _votes(first, second), _votes(second, first)
    radii = []
    for own, other in (votes, votes[::-1]):
        both = own + other * np.minimum(_BORROWED_TRUST / other[..., 1:], 1)
        radii.append((_SMALLEST * _RATIO ** (both[..., 0] / both[..., 1])).astype(np.float32))
    return radii[0], radii[1]


def _votes(sharp: Plane, soft: Plane) -> Plane:
    """Return for each patch the best trial's number times the trust in it, and that trust."""
    costs = _costs(sharp, soft)
    best = costs.argmin(axis=2)[..., None]
    middle = best.clip(1, _TRIALS - 2)
    below, at, above = np.take_along_axis(costs, middle + np.arange(-1, 2), 2).transpose(2, 0, 1)
    curvature = np.where((best == middle)[..., 0], below + above - 2 * at, 0)
    steps = middle[..., 0] + ((below - above) / (2 * curvature + 1e-12)).clip(-0.5, 0.5)
    trust = (curvature / at).clip(0, 20) ** 2 + 1e-9
    pooled = cv2.GaussianBlur(np.dstack([trust * steps, trust]), (0, 0), _POOLING)
    return cv2.resize(pooled, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def typical_radius(first: Plane, second: Plane) -> float:
    """Return the median radius of the blur between two planes of light, whichever is sharper."""
    costs = np.stack([_costs(first, second), _costs(second, first)])
    steps = costs.argmin(axis=3).max(axis=0)
    clarity = (np.log(costs.max(axis=(0, 3)) / costs.min(axis=(0, 3))) - 1).clip(0, 3)
    votes = np.bincount(steps.ravel(), clarity.ravel()).cumsum()
    return _SMALLEST * _RATIO ** int(np.searchsorted(votes, votes[-1] / 2))


def defocused(light: Plane, radii: Plane) -> Plane:
    """Blur each patch of an H×W×C image by a disc of its radius."""
    out = np.empty_like(light)
    blur_cells(_sums(light), _REACH, _chords(radii), PATCH, out)
    return out


def _costs(sharp: Plane, soft: Plane) -> Plane:
    """Return the squared error of each trial disc in each square."""
    costs = np.full((*np.floor_divide(sharp.shape, _FIT_SIDE), _TRIALS), _NOISE_FLOOR, np.float32)
    trials = _chords(_SMALLEST * _RATIO ** np.arange(_TRIALS))
    misfits(_sums(sharp[..., None]), _REACH, soft, trials, _FIT_SIDE, costs)
    return costs


def _sums(planes: Plane) -> Plane:
    height, width, channels = planes.shape
    sums = np.empty((height, (width + 2 * _REACH) * channels), np.float32)
    running_sums(planes, _REACH, sums)
    return sums


def _chords(radii: Plane) -> Plane:
    """Return half the area that each disc has in each row of pixels, from its middle row out."""
    sines = ((np.arange(_REACH) - 0.5) / radii[..., None]).clip(-1, 1)
    areas = radii[..., None] ** 2 * (np.arcsin(sines) + sines * np.sqrt(1 - sines**2)) / 2
    return np.diff(areas).astype(np.float32)
