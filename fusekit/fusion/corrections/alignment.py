"""Bring the frames of a stack into register, and crop them to the area that they all show."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from math import ceil, floor, hypot, inf

import numpy as np

from fusekit.errors import InputError
from fusekit.fusion.corrections.registration import (
    Match,
    Matrix,
    Motion,
    Pyramid,
    corners,
    gray_pyramid,
    moved,
    register,
)
from fusekit.image.arrays import Image
from fusekit.image.io.pages import Raster
from fusekit.threads import thread_count, thread_map

# Unrelated photographs correlate up to 0.26, and the blurriest pair of MFIFB 0.34.
_LEAST_CORRELATION = 0.3
# Standard errors of a corner, in pixels. The true error can be three times as large.
_MOST_DOUBT = {"shift": 0.3, "similarity": 0.1, "homography": 0.3}
# Between neighbours: how far a corner may move around the centre, and the centre itself, as shares
# of the half diagonal. The first is a turn of 11°, or a change of scale of 20%.
_MOST_DISTORTION, _MOST_SHIFT = 0.2, 0.5
_FULL_SIZE_UP_TO, _LONGEST_SIDE = 1600, 3200
_THUMBNAIL_SIDE = 512
_SMALLEST_SIDE = 32
_NOTICEABLE = 1.5  # Pixels.


class Alignment:
    """The motion of each frame against a reference, found from one neighbour to the next.

    Parameters
    ----------
    images
        The H×W×C frames, in `order`.
    order
        The frames' indices, arranged so that neighbours look most alike.
    to_corners
        Refuse a motion that rests on too small a part of the frame to hold at its corners. Clipping
        hides detail that a bracket's result will show. Blur in all of a focus stack hides none.
    """

    def __init__(
        self,
        images: Iterable[Image],
        order: Sequence[int],
        reference: int,
        shape: tuple[int, ...],
        labels: Sequence[str],
        motion: Motion,
        to_corners: bool = True,
    ) -> None:
        if min(shape[:2]) < _SMALLEST_SIDE:
            raise InputError(f"Alignment needs frames of at least {_SMALLEST_SIDE} pixels a side.")
        longest = min(max(_FULL_SIZE_UP_TO, ceil(max(shape) / 2)), _LONGEST_SIDE)
        matches = _match_neighbours((gray_pyramid(image, longest) for image in images), motion)
        chain = {order[0]: np.eye(3)}
        for (first, second), match in zip(pairwise(order), matches, strict=True):
            if fault := _fault(match, shape, _MOST_DOUBT[motion] if to_corners else inf):
                is_before = order.index(first) < order.index(reference)
                stray, neighbour = (first, second) if is_before else (second, first)
                raise InputError(
                    f"{labels[stray]} cannot be aligned with {labels[neighbour]}: {fault}. "
                    "Leave it out, align by shift alone, or fuse without alignment."
                )
            chain[second] = match.matrix @ chain[first]
        from_reference = np.linalg.inv(chain[reference])
        matrices = {index: matrix @ from_reference for index, matrix in chain.items()}
        self.largest_move = max(_largest_move(matrix, shape) for matrix in matrices.values())
        left, top, self.width, self.height = _common_area(matrices.values(), shape)
        crop = np.array([[1.0, 0, left], [0, 1, top], [0, 0, 1]])
        self.matrices = {index: matrix @ crop for index, matrix in matrices.items()}
        self._reference, self._motion = reference, motion
        self._window = np.s_[top : top + self.height, left : left + self.width]

    def apply(self, index: int, raster: Raster) -> Raster:
        alpha = None if raster.alpha is None else self._warp(index, raster.alpha)
        return Raster(self._warp(index, raster.pixels), alpha)

    def _warp(self, index: int, image: Image) -> Image:
        import cv2

        if index == self._reference:
            return image[self._window].copy()
        is_affine, matrix = self._motion != "homography", self.matrices[index]
        warped = (cv2.warpAffine if is_affine else cv2.warpPerspective)(
            image,
            matrix[:2] if is_affine else matrix,
            (self.width, self.height),
            flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        ).reshape(self.height, self.width, *image.shape[2:])
        return warped.clip(0, 1, out=warped) if warped.dtype.kind == "f" else warped


def thumbnail_pyramid(image: Image) -> Pyramid:
    """Keep just enough of a frame for `misalignment`."""
    return gray_pyramid(image, _THUMBNAIL_SIDE)


def misalignment(thumbnails: Sequence[Pyramid], shape: tuple[int, ...]) -> float:
    """Return how many pixels apart the frames lie, or 0 if that is too little to see or to tell."""
    if len(thumbnails) < 2 or min(shape[:2]) < _SMALLEST_SIDE:
        return 0
    chain, largest = np.eye(3), 0.0
    for match in _match_neighbours(iter(thumbnails), "similarity"):
        if match.correlation >= _LEAST_CORRELATION and match.doubt <= _MOST_DOUBT["similarity"]:
            chain = match.matrix @ chain
            largest = max(largest, _largest_move(chain, shape))
    return largest if largest > max(_NOTICEABLE, min(thumbnails[0]) / 4) else 0


def _match_neighbours(pyramids: Iterator[Pyramid], motion: Motion) -> Iterator[Match]:
    pairs = pairwise(pyramids)
    while batch := list(islice(pairs, min(thread_count(), 4))):
        yield from thread_map(lambda pair: register(*pair, motion), batch)


def _largest_move(matrix: Matrix, shape: tuple[int, ...]) -> float:
    return float(np.hypot(*(moved(matrix, corners(shape)) - corners(shape))).max())


def _fault(match: Match, shape: tuple[int, ...], most_doubt: float) -> str | None:
    if not match.correlation >= _LEAST_CORRELATION:
        return "they have too little detail in common"
    moves = (moved(match.matrix, corners(shape)) - corners(shape)) / (hypot(*shape[:2]) / 2)
    shift = moves.mean(axis=1, keepdims=True)
    if np.hypot(*shift) > _MOST_SHIFT or np.hypot(*(moves - shift)).max() > _MOST_DISTORTION:
        return f"a move of {_largest_move(match.matrix, shape):.0f} pixels is implausible"
    if match.doubt > most_doubt:
        return "the detail that they share does not fix the corners to a fraction of a pixel"
    return None


def _common_area(matrices: Iterable[Matrix], shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """Return the left, top, width and height of a rectangle that lies within every frame."""
    x, y = np.stack([moved(np.linalg.inv(each), corners(shape)) for each in matrices], axis=1)
    # A pixel reaches half a pixel beyond its centre.
    left, right = ceil(x[:, ::2].max() - 0.5), floor(x[:, 1::2].min() + 0.5)
    top, bottom = ceil(y[:, :2].max() - 0.5), floor(y[:, 2:].min() + 0.5)
    width, height = right - left + 1, bottom - top + 1
    if min(width / shape[1], height / shape[0]) < 1 / 3:
        raise InputError("The frames drift so far that they have little area in common.")
    return left, top, width, height
