"""Bring the frames of a stack into register."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from math import ceil, floor
from typing import get_args

import numpy as np

from fusekit.errors import InputError
from fusekit.fusion.corrections.motion import Link, Rules, has_moved, link
from fusekit.fusion.corrections.registration import Pair, gray_pyramid
from fusekit.fusion.corrections.tracking import Matrix, Motion, corners, largest_move, moved
from fusekit.image.arrays import Image
from fusekit.image.io.pages import Raster
from fusekit.image.thumbnails import reduction
from fusekit.threads import thread_count, thread_map

_FULL_SIZE_UP_TO, _LONGEST_SIDE = 1600, 3200
_SMALLEST_SIDE = 32
_WIDEST_FADE = 0.1  # Of the shorter side.
_SAME_PLACE = 0.1  # Pixels. A frame that lies this close to the reference is not resampled.
_SUSPICIOUS, _SLIGHT = 0.93, 0.3  # What remains of a misfit of thumbnails, and pixels of a frame.


class Alignment:
    """The motion of each frame against a reference, found from one neighbour to the next.

    If alignment is demanded, the frames are cropped to the area that they all show. Otherwise they
    keep their size, and what one lacks becomes transparent.

    Parameters
    ----------
    images
        The H×W×C frames, in `order`.
    order
        The frames' indices, arranged so that neighbours look most alike.

    Attributes
    ----------
    matrices
        By index: from a pixel of the result to the same spot in a frame.
    motion
        The widest model that any frame needed, or None if none moved.
    """

    def __init__(
        self,
        images: Iterable[Image],
        order: Sequence[int],
        reference: int,
        shape: tuple[int, ...],
        labels: Sequence[str],
        rules: Rules,
    ) -> None:
        if min(shape[:2]) < _SMALLEST_SIDE:
            raise InputError(f"Alignment needs frames of at least {_SMALLEST_SIDE} pixels a side.")
        chain, links = {order[0]: np.eye(3)}, list(_links(images, shape, rules))
        for (first, second), each in zip(pairwise(order), links, strict=True):
            if each.fault:
                is_before = order.index(first) < order.index(reference)
                stray, neighbour = (first, second) if is_before else (second, first)
                raise InputError(
                    f"{labels[stray]} cannot be aligned with {labels[neighbour]}: {each.fault}. "
                    "Leave it out, or fuse the frames as they lie with --no-align."
                )
            chain[second] = each.matrix @ chain[first]
        from_reference = np.linalg.inv(chain[reference])
        matrices = {index: matrix @ from_reference for index, matrix in chain.items()}
        moves = {index: largest_move(matrix, shape) for index, matrix in matrices.items()}
        self.largest_move = max(moves.values())
        is_worth_it = has_moved(links, self.largest_move, rules)
        self._moved = {index for index in order if is_worth_it and moves[index] > _SAME_PLACE}
        matrices |= {index: np.eye(3) for index in order if index not in self._moved}
        used = [motion for motion in get_args(Motion) if motion in {each.motion for each in links}]
        self.motion: Motion | None = used[-1] if self._moved else None

        self._crops = rules.demanded
        area = _common_area(matrices.values(), shape)  # Which also refuses too long a drift.
        left, top, self.width, self.height = area if self._crops else (0, 0, shape[1], shape[0])
        crop = np.array([[1.0, 0, left], [0, 1, top], [0, 0, 1]])
        self.matrices = {index: matrix @ crop for index, matrix in matrices.items()}
        self._window = np.s_[top : top + self.height, left : left + self.width]

    def apply(self, index: int, raster: Raster) -> Raster:
        import cv2

        pixels, alpha = raster
        if index not in self._moved:
            pixels = np.ascontiguousarray(pixels[self._window])
            return Raster(pixels, None if alpha is None else alpha[self._window].copy())
        if alpha is not None:
            alpha = self._warp(index, alpha, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
        if not self._crops:
            move = largest_move(self.matrices[index], pixels.shape)
            whole = _fading_out(pixels.shape, min(move / 2, _WIDEST_FADE * min(pixels.shape[:2])))
            covered = self._warp(index, whole, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
            alpha = covered if alpha is None else np.minimum(alpha, covered)
        return Raster(self._warp(index, pixels, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE), alpha)

    def _warp(self, index: int, image: Image, interpolation: int, border: int) -> Image:
        import cv2

        is_affine, matrix = self.motion != "homography", self.matrices[index]
        warped = (cv2.warpAffine if is_affine else cv2.warpPerspective)(
            image,
            matrix[:2] if is_affine else matrix,
            (self.width, self.height),
            flags=interpolation | cv2.WARP_INVERSE_MAP,
            borderMode=border,
        ).reshape(self.height, self.width, *image.shape[2:])
        return warped.clip(0, 1, out=warped) if warped.dtype.kind == "f" else warped


def _fading_out(shape: tuple[int, ...], width: float) -> Image:
    """Return an opacity that falls towards the edges, so that what fills in leaves no seam."""
    depths = (np.minimum(np.arange(side), np.arange(side)[::-1]) + 1 for side in shape[:2])
    rows, columns = ((255 * each / max(width, 1)).clip(0, 255).astype(np.uint8) for each in depths)
    return np.minimum(rows[:, None], columns)


def may_have_moved(thumbnails: Iterable[Image], shape: tuple[int, ...], rules: Rules) -> bool:
    """Tell whether frames of this shape are worth a look at full size, which then decides."""
    factor = reduction(shape)
    small = shape[0] // factor, shape[1] // factor
    # A focus stack may breathe by steps that are too small for a thumbnail.
    if min(small) < _SMALLEST_SIDE or not rules.bracketed:
        return min(shape[:2]) >= _SMALLEST_SIDE
    for each in _links(thumbnails, small, rules):
        pixels = factor * largest_move(each.matrix, small)
        if each.fault or (each.remains < _SUSPICIOUS and pixels > _SLIGHT):
            return True
    return False


def _links(images: Iterable[Image], shape: tuple[int, ...], rules: Rules) -> Iterator[Link]:
    longest = min(max(_FULL_SIZE_UP_TO, ceil(max(shape) / 2)), _LONGEST_SIDE)
    pairs = pairwise(gray_pyramid(image, longest) for image in images)
    while batch := list(islice(pairs, min(thread_count(), 4))):
        yield from thread_map(lambda pair: link(Pair(*pair), shape, rules), batch)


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
