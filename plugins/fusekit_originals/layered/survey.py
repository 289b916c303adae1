"""A first pass over a stack: the order of its focus, and roughly where each frame is sharpest."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fusekit.filters import Mask, Tile, halo_tiles, unit_gray
from fusekit.fuser import Stack
from fusekit.image.arrays import Image, convert
from fusekit.threads import thread_map
from fusekit.typing import Plane
from fusekit_originals.layered.cells import CELL, cell_shape, in_cells, pooled, resized, without_rim
from fusekit_originals.layered.emission import Glow
from fusekit_originals.layered.fuser import Specimen
from fusekit_originals.layered.peaks import Indices, Peaks, Power

_SAMPLES_A_SIDE = 64
_CLEAR_LEAD = 3  # Times the detail of the most blurred frame, which is mostly noise.
_SURE_LEAD = 10  # Such a cell counts even if its neighbours disagree: it may hold a small object.
_OPPONENTS, _COLOR_WEIGHT = np.array([[1, -1, 0], [0.5, 0.5, -1]]), 0.5
_LEAST_DETAIL = 1e-12
# Faint detail beside strong detail is mostly the rim of its blur.
_LEAST_SHARE, _NEIGHBOURS = 0.04, np.ones((11, 11), np.uint8)
# A twig may be far fainter than its background, but not than an edge of 3% of the range of grays.
_LEAST_RIVAL, _FAINTEST_RIVAL = 0.002, 1e-4


class Survey(NamedTuple):
    """What does not depend on the order of the frames, except in how it numbers them.

    Attributes
    ----------
    order
        The frames' indices, from one end of the focus to the other.
    sharpest
        For each cell, a place in that order.
    rivals
        For each cell, the place of a second frame that has something in focus there, or −1.
    low, high
        The darkest and the brightest gray of any cell.
    darkest
        The darkest sample of each channel.
    noise
        The standard deviation of the noise in gray, or less.
    """

    order: list[int]
    sharpest: Indices
    rivals: Indices
    low: float
    high: float
    darkest: Image
    noise: float
    specimen: Specimen


def survey(frames: Sequence[Image] | Stack) -> Survey:
    samples, darkest = [], []
    for index, frame in enumerate(frames):
        rows, columns = (max(side // _SAMPLES_A_SIDE, 1) for side in frame.shape[:2])
        samples.append(convert(frame[::rows, ::columns, frame.shape[2] // 2], np.uint16).flatten())
        darkest.append(frame.min(axis=0).min(axis=0))
        gray, detail, grain = _measured(frame)
        if index == 0:
            peaks, glow, least, quietest = Peaks(gray.shape), Glow(gray.shape), detail, grain
        peaks.add(index, detail)
        glow.add(gray)
        least, quietest = np.minimum(least, detail), np.minimum(quietest, grain)

    order = _focus_order(samples)
    if len(order) > 2 and sorted(order) not in (order, order[::-1]):
        peaks = Peaks(least.shape)
        for index in order:
            peaks.add(index, _measured(frames[index])[1])
    peaks.finish()
    low, high = float(glow.dimmest.min()), float(glow.brightest.max())
    sharpest, rivals = _winners(peaks, least, order, high - low)
    return Survey(
        order=order,
        sharpest=sharpest,
        rivals=rivals,
        low=low,
        high=high,
        darkest=np.min(darkest, axis=0),
        noise=_noise(quietest),
        specimen=glow.specimen(),
    )


def _winners(peaks: Peaks, least: Power, order: list[int], span: float) -> tuple[Indices, Indices]:
    most, next_most = peaks.heights
    sharpest, rivals = np.argsort(order).astype(np.int32)[peaks.frames]
    most_nearby = cv2.dilate(most.astype(np.float32), _NEIGHBOURS)
    is_clear = (most > _CLEAR_LEAD * least + _LEAST_DETAIL) & (most > _LEAST_SHARE * most_nearby)
    is_clear &= _is_steady(sharpest, is_clear, len(order)) | (most > _SURE_LEAD * least)
    is_rival = next_most > _LEAST_RIVAL * most_nearby + _FAINTEST_RIVAL * span**2
    return _filled(sharpest, is_clear), np.where(is_rival, rivals, -1)


def _measured(frame: Image) -> tuple[Plane, Power, Plane]:
    """Return each cell's gray, the power of its detail, and that of the very finest."""
    gray, detail, grain = np.empty((3, *cell_shape(frame.shape)), np.float32)

    def measure(tile: Tile) -> None:
        pixels, core, inside = frame[tile.window], in_cells(tile.core), in_cells(tile.inside)
        plane = unit_gray(pixels)
        edges = cv2.Laplacian(plane, -1, ksize=5, scale=1 / 16)
        finest = cv2.Sobel(plane, -1, 2, 2, scale=1 / 6)  # White noise passes at its own strength.
        gray[core], grain[core] = pooled(plane)[inside], pooled(finest, squared=True)[inside]
        detail[core] = pooled(edges, squared=True)[inside]
        if frame.shape[2] == 3:
            detail[core] += _color_detail(pixels)[inside]

    thread_map(measure, halo_tiles(frame.shape, CELL))
    detail = cv2.GaussianBlur(without_rim(detail), (0, 0), 1.5)
    # A tie goes to the frame with more detail elsewhere.
    power = np.add(detail, 1e-9 * detail.mean(), dtype=np.float64)
    return gray, power, cv2.blur(grain, (9, 9))


def _color_detail(frame: Image) -> Plane:
    """Return each cell's detail in colour alone. A twig may be as bright as its background."""
    edges = cv2.Laplacian(cv2.transform(convert(cv2.pyrDown(frame), np.float32), _OPPONENTS), -1)
    power = cv2.transform(edges * edges, np.full((1, 2), _COLOR_WEIGHT))
    return resized(power, cell_shape(frame.shape))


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
