"""Fusion with dense SIFT descriptors."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy

from fusekit.filters import Mask, clean_regions, gaussian_gradient, gray8, mix, separable_filter
from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.options import NonNegativeInt
from fusekit.threads import split_rows, thread_map
from fusekit.typing import Floats, FocusMap
from fusekit_classic.focus._pairs import Levels, PairMapFuser, focus_map

_ORIENTATIONS, _CELL, _PADDING = 8, 6, 11
_BLOCK, _WINDOW_RADIUS = 8, 3


@dataclass(frozen=True, kw_only=True)
class Dsift(PairMapFuser):
    """Compare SIFT activity block by block, and settle the rest by matching descriptors.

    As in the authors' program, the descriptors' cells are off centre, and `min_region` does not
    grow with the image. An all-black source, on which that program fails, has no activity.

    Parameters
    ----------
    matching
        Compare each undecided pixel with its best match nearby, which tolerates small shifts.
    min_region
        Regions of fewer pixels are removed from the first decision.

    References
    ----------
    Y. Liu, S. Liu, Z. Wang, "Multi-focus image fusion with dense SIFT", Information Fusion 23,
    2015.
    """

    name: ClassVar[str] = "dsift"
    title: ClassVar[str] = "DSIFT"
    min_side: ClassVar[int] = _BLOCK
    working_bytes: ClassVar[int] = 65
    matching: bool = True
    min_region: NonNegativeInt = 3600

    def fuse_and_map(self, stack: Stack) -> tuple[Image, FocusMap]:
        planes = thread_map(gray8, stack)
        cells = thread_map(_cell_histograms, planes)
        first, second = thread_map(_block_activity, cells)
        first_wins, second_wins = (
            clean_regions(_wins_every_block(wins), self.min_region)
            for wins in (first > second, second > first)
        )
        weight = (1 + np.subtract(first_wins, second_wins, dtype=np.float32)) / 2
        self._refine(weight, cells, thread_map(_spatial_frequency, planes))
        return mix(weight, *stack), focus_map(weight)

    def _refine(self, weight: Floats, cells: list[Floats], frequencies: list[Floats]) -> None:
        """Settle, in place, the undecided pixels whose window lies inside the image."""
        first, second = frequencies
        if self.matching:
            from fusekit_classic.focus._dsift_kernels import settle

            pairs = (cells[0], cells[1]), (first, second)
            split_rows(lambda start, stop: settle(*pairs, weight, start, stop), *weight.shape)
        else:
            inside = (slice(_WINDOW_RADIUS, -_WINDOW_RADIUS),) * 2
            np.copyto(weight[inside], (first > second)[inside], where=weight[inside] == 0.5)


def _cell_histograms(plane: Levels) -> Floats:
    """Pool the oriented gradients around each pixel of the padded plane, as H'×W'×8."""
    from fusekit_classic.focus._dsift_kernels import split_orientations

    padded = np.pad(plane / max(plane.max(), 1), _PADDING)
    gx, gy = gaussian_gradient(padded, sigma=1, radius=2)
    angles = np.arange(_ORIENTATIONS) * 2 * np.pi / _ORIENTATIONS
    oriented = np.empty((*padded.shape, _ORIENTATIONS), np.float32)
    split_orientations(gx, gy, np.cos(angles), np.sin(angles), oriented)
    tent = np.maximum(1 - np.abs(np.arange(-7, 8) - 1.5) / _CELL, 0)
    return separable_filter(oriented, tent, tent, "zero")


def _block_activity(cells: Floats) -> Floats:
    """Sum the descriptors, of 4×4 cells each, over every block that lies inside the image.

    A running sum would be faster, but its rounding would break the ties of identical areas.
    """
    taps = np.convolve(np.arange(3 * _CELL + 1) % _CELL == 0, np.ones(_BLOCK))
    sums = separable_filter(np.einsum("yxk->yx", cells, dtype=float), taps, taps, "zero")
    height, width = (length - 2 * _PADDING - _BLOCK + 1 for length in sums.shape)
    return sums[len(taps) // 2 :, len(taps) // 2 :][:height, :width]


def _wins_every_block(wins: Mask) -> Mask:
    padded = np.pad(wins, (0, _BLOCK - 1), constant_values=True)
    return scipy.ndimage.minimum_filter(
        padded, _BLOCK, mode="constant", cval=1, origin=_BLOCK // 2 - 1
    )


def _spatial_frequency(plane: Levels) -> Floats:
    """Sum the squared differences of the neighbours in each window. float32 holds them exactly."""
    levels = plane.astype(np.float32)
    pixels = np.ones(2 * _WINDOW_RADIUS + 1)
    gaps = np.append(pixels[1:], 0)
    down = separable_filter(
        np.diff(levels, axis=0, append=np.float32(0)) ** 2, gaps, pixels, "zero"
    )
    across = separable_filter(
        np.diff(levels, axis=1, append=np.float32(0)) ** 2, pixels, gaps, "zero"
    )
    return down + across
