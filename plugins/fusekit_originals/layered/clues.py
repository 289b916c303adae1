"""What the network sees of a pair, and the terms that it may add up.

Let N be focused on a foreground, R on its background, and k be the disc that blurs the foreground
in R. Under the α-matte model, ``R − k∗N`` holds no foreground at all, whatever α is: it is the
background's detail, dimmed where the foreground veils it. Adding it to N, scaled back up, restores
the band in which neither frame is right. Either frame may be N, so both such terms are offered.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fusekit.simulate import to_light, to_srgb
from fusekit.typing import Plane
from fusekit_originals.layered._clue_kernels import gather_features, look_up
from fusekit_originals.layered.cells import CELL, pooled
from fusekit_originals.layered.defocus import PATCH, blur_radii, defocused
from fusekit_originals.layered.outlines import prominence

FEATURES, TERMS = 23, 5
FORMER_FEATURES = 14
"""The first so many are all that the weights of release 0.2.0 take."""

_TYPICAL_RADIUS = 5
_POOLING = (1, 4)  # In cells.
_ROUNDING_NOISE = 3e-7  # The power that 8 bits add to the fine detail.
_UNSEEN = 2  # The weight of detail that shrinking took, beside that which is left.
_MOST_GAIN = 2  # A straight edge veils at most half of the light.
_PATCH_IN_CELLS = np.ones((PATCH // CELL, PATCH // CELL, 1), np.float32)
_TO_LIGHT = to_light(np.linspace(0, 1, 255 * 16 + 1, dtype=np.float32))  # Exact at 8-bit levels.
_TO_SRGB = to_srgb(np.linspace(0, 1, 1 << 14, dtype=np.float32))
_FINE_DETAIL = np.array([[0, -1, 0], [-1, 4, -1], [0, -1, 0]], np.float32) / 6


class Clues(NamedTuple):
    """The fusion is `mean` plus a weighted sum of `terms`, and `features` decide the weights.

    Attributes
    ----------
    mean
        H×W×3.
    terms
        `TERMS`×H×W×3: the frames' difference, then of each frame what the blurred other frame does
        not explain, then the finest detail of each.
    features
        H×W×`FEATURES`.
    outlines
        2×H×W: how much each pixel of each frame looks like part of a thin foreground.
    radius
        For each cell, the larger of the two radii of blur.
    """

    mean: Plane
    terms: Plane
    features: Plane
    outlines: Plane
    radius: Plane


def study(first: Plane, second: Plane, unseen: Sequence[Plane] = ()) -> Clues:
    """Take two H×W×3 sRGB frames, whose sides are multiples of `PATCH`.

    If they were shrunk, `unseen` is the power of the detail that each lost, by pixel. That may be
    all that shows a hair.
    """
    frames = first, second
    lights = [_through(_TO_LIGHT, frame) for frame in frames]
    grays = [cv2.cvtColor(light, cv2.COLOR_RGB2GRAY) for light in lights]
    radii = blur_radii(*grays)

    terms = np.empty((TERMS, *first.shape), np.float32)
    outlines = np.empty((2, *first.shape[:2]), np.float32)
    np.subtract(first, second, out=terms[0])
    for index, (frame, other) in enumerate([(0, 1), (1, 0)]):
        explained = defocused(lights[other], radii[other])
        np.subtract(frames[frame], _through(_TO_SRGB, explained), out=terms[1 + index])
        outlines[index] = prominence(lights[frame] - explained)
        cv2.filter2D(frames[frame], -1, _FINE_DETAIL, dst=terms[3 + index])

    mean = cv2.addWeighted(first, 0.5, second, 0.5, 0)
    features = np.empty((*first.shape[:2], FEATURES), np.float32)
    radii_by_cell = np.kron(np.dstack(radii), _PATCH_IN_CELLS)
    powers = [pooled(cv2.cvtColor(fine, cv2.COLOR_RGB2GRAY), squared=True) for fine in terms[3:]]
    for power, lost in zip(powers, unseen, strict=False):
        power += _UNSEEN * pooled(lost)
    near, far = ([cv2.GaussianBlur(power, (0, 0), sigma) for power in powers] for sigma in _POOLING)
    coarse = np.dstack([np.log(radii_by_cell / _TYPICAL_RADIUS), _lead(*near), _lead(*far)])
    gather_features(mean, terms, outlines, coarse, CELL, features)
    radius = cv2.blur(np.maximum(*radii_by_cell.transpose(2, 0, 1)), _PATCH_IN_CELLS.shape[:2])
    return Clues(mean, terms, features, outlines, radius)


def gains(weights: Plane) -> tuple[Plane, Plane]:
    """Return how much of each frame's finest detail the mean and the weighted terms hold."""
    difference, first_own, second_own, first_fine, second_fine = cv2.split(weights)[:TERMS]
    first = np.add(0.5 + difference, first_own + first_fine)
    second = np.add(0.5 - difference, second_own + second_fine)
    return first.clip(0, _MOST_GAIN), second.clip(0, _MOST_GAIN)


def _lead(first: Plane, second: Plane) -> Plane:
    """Return how much more fine detail the first frame has, from −2 to 2."""
    return np.divide(2 * (first - second), first + second + _ROUNDING_NOISE)


def _through(curve: Plane, image: Plane) -> Plane:
    out = np.empty(image.shape, np.float32)
    look_up(image.ravel(), curve, out.ravel())
    return out
