"""A first pass over a stack: the order of its focus, and roughly where each frame is sharpest."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from fusekit.filters import Mask, Tile, halo_tiles, unit_gray
from fusekit.fuser import Stack
from fusekit.image.arrays import Image, convert
from fusekit.threads import thread_map
from fusekit.typing import Plane
from fusekit_originals.layered.cells import CELL, cell_shape, in_cells, pooled, without_rim

Indices = NDArray[np.int32]

_SAMPLES_A_SIDE = 64
_CLEAR_LEAD = 3  # Times the detail of the most blurred frame, which is mostly noise.
_SURE_LEAD = 10  # Such a cell counts even if its neighbours disagree: it may hold a small object.
_LEAST_DETAIL = 1e-12
# Faint detail beside strong detail is mostly the rim of its blur.
_LEAST_SHARE, _NEIGHBOURS = 0.04, np.ones((11, 11), np.uint8)


class Survey(NamedTuple):
    """What does not depend on the order of the frames, except in how it numbers them.

    Attributes
    ----------
    order
        The frames' indices, from one end of the focus to the other.
    sharpest
        For each cell, a place in that order.
    low, high
        The darkest and the brightest gray of any cell.
    noise
        The standard deviation of the noise in gray, or less.
    """

    order: list[int]
    sharpest: Indices
    low: float
    high: float
    noise: float


def survey(frames: Sequence[Image] | Stack) -> Survey:
    samples, grays = [], []
    for index, frame in enumerate(frames):
        rows, columns = (max(side // _SAMPLES_A_SIDE, 1) for side in frame.shape[:2])
        samples.append(convert(frame[::rows, ::columns, frame.shape[2] // 2], np.uint16).flatten())
        gray, detail, grain = _measured(frame)
        grays += [float(gray.min()), float(gray.max())]
        detail += 1e-9 * detail.mean()  # A tie goes to the frame with more detail elsewhere.
        if index == 0:
            most, least, sharpest = detail, detail, np.zeros(detail.shape, np.int32)
            quietest = grain
        sharpest[detail > most] = index
        most, least = np.maximum(most, detail), np.minimum(least, detail)
        quietest = np.minimum(quietest, grain)

    order = _focus_order(samples)
    sharpest = np.argsort(order).astype(np.int32)[sharpest]
    is_clear = most > _CLEAR_LEAD * least + _LEAST_DETAIL
    is_clear &= most > _LEAST_SHARE * cv2.dilate(most.astype(np.float32), _NEIGHBOURS)
    is_clear &= _is_steady(sharpest, is_clear, len(order)) | (most > _SURE_LEAD * least)
    sharpest = _filled(sharpest, is_clear)
    return Survey(order, sharpest, min(grays), max(grays), _noise(quietest))


def _measured(frame: Image) -> tuple[Plane, NDArray[np.float64], Plane]:
    """Return each cell's gray, the power of its detail, and that of the very finest."""
    gray, detail, grain = np.empty((3, *cell_shape(frame.shape)), np.float32)

    def measure(tile: Tile) -> None:
        plane = unit_gray(frame[tile.window])
        edges = cv2.Laplacian(plane, -1, ksize=5, scale=1 / 16)
        gray[in_cells(tile.core)] = pooled(plane[tile.inside])
        detail[in_cells(tile.core)] = pooled(edges[tile.inside] ** 2)
        finest = cv2.Sobel(plane, -1, 2, 2, scale=1 / 6)  # White noise passes at its own strength.
        grain[in_cells(tile.core)] = pooled(finest[tile.inside] ** 2)

    thread_map(measure, halo_tiles(frame.shape, CELL))
    detail = cv2.GaussianBlur(without_rim(detail, extend=True), (0, 0), 1.5)
    return gray, detail.astype(np.float64), cv2.blur(grain, (9, 9))


def _noise(power: Plane) -> float:
    """Noise is alike everywhere. Detail is not, so the spread of the cells is discounted."""
    low, middle = np.sqrt(np.quantile(power.ravel()[::7], [0.1, 0.5]).clip(0))
    return max(float(low - 2 * (middle - low)), 0)


def _focus_order(samples: Sequence[Image]) -> list[int]:
    """Grow a chain of frames, at whichever end has the likest frame left."""
    by_content = sorted(range(len(samples)), key=lambda index: samples[index].tobytes())
    points = np.array([samples[index] for index in by_content], np.float64)
    points -= points.mean(axis=0)
    lengths = np.square(points).sum(axis=1)
    distances = lengths[:, None] + lengths - 2 * (points @ points.T)
    chain = deque([int(lengths.argmax())])
    while len(chain) < len(points):
        ends = [chain[0], chain[-1]]
        distances[:, ends] = np.inf
        end, place = divmod(int(distances[ends].argmin()), len(points))
        (chain.append if end else chain.appendleft)(place)
    return [by_content[place] for place in chain]


def _is_steady(sharpest: Indices, is_clear: Mask, count: int) -> Mask:
    """Tell which cells agree with all their neighbours, give or take a little of the focus."""
    spread = cv2.morphologyEx(sharpest.astype(np.uint16), cv2.MORPH_GRADIENT, None)
    return (spread <= 1 + count // 16) & (cv2.erode(is_clear.view(np.uint8), None) > 0)


def _filled(sharpest: Indices, is_known: Mask) -> Indices:
    """Give each other cell the winner of the nearest one that is known."""
    if not is_known.any():
        return sharpest
    _, nearest = cv2.distanceTransformWithLabels(
        (~is_known).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return sharpest[is_known][nearest - 1]
