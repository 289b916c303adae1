"""Connected regions of a binary map."""

from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Mask: TypeAlias = NDArray[np.bool_]
Connectivity: TypeAlias = Literal[4, 8]


def label_regions(
    mask: Mask, connectivity: Connectivity = 8
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Number the regions of ones from 1. Return the labels, and the size of each label.

    The zeros get label 0, whose size is given as 0.

    >>> [each.tolist() for each in label_regions(np.bool_([[1, 1, 0, 1]]))]
    [[[1, 1, 0, 2]], [0, 2, 1]]
    """
    import cv2

    _, labels, stats, _ = cv2.connectedComponentsWithStats(
        np.ascontiguousarray(mask, bool).view(np.uint8), connectivity=connectivity
    )
    sizes = stats[:, cv2.CC_STAT_AREA]
    sizes[0] = 0
    return labels, sizes


def largest_region(mask: Mask, connectivity: Connectivity = 8) -> Mask:
    """Keep only the largest region of ones.

    >>> largest_region(np.bool_([[1, 1, 0, 1]])) * 1
    array([[1, 1, 0, 0]])
    """
    labels, sizes = label_regions(mask, connectivity)
    return mask & (labels == sizes.argmax())


def remove_small_regions(mask: Mask, min_size: float, connectivity: Connectivity = 8) -> Mask:
    """Clear the regions of ones that have fewer than `min_size` pixels.

    >>> remove_small_regions(np.bool_([[1, 1, 0, 1]]), min_size=2) * 1
    array([[1, 1, 0, 0]])
    """
    return _flip_small_regions(np.array(mask, bool, order="C"), True, min_size, connectivity)


def fill_small_holes(mask: Mask, min_size: float, connectivity: Connectivity = 8) -> Mask:
    """Set the regions of zeros that have fewer than `min_size` pixels, at the border too.

    >>> fill_small_holes(np.bool_([[0, 0, 1, 0]]), min_size=2) * 1
    array([[0, 0, 1, 1]])
    """
    return _flip_small_regions(np.array(mask, bool, order="C"), False, min_size, connectivity)


def clean_regions(mask: Mask, min_size: float, connectivity: Connectivity = 8) -> Mask:
    """Clear the small regions of ones, and then fill the small regions of zeros.

    >>> clean_regions(np.bool_([[1, 1, 0, 1, 1, 0, 0, 1]]), min_size=2) * 1
    array([[1, 1, 1, 1, 1, 0, 0, 0]])
    """
    cleared = remove_small_regions(mask, min_size, connectivity)
    return _flip_small_regions(cleared, False, min_size, connectivity)


def _flip_small_regions(
    mask: Mask, value: bool, min_size: float, connectivity: Connectivity
) -> Mask:
    """Work in place on runs of pixels, which takes far less time and memory than a label image."""
    from fusekit.filters._region_kernels import count_runs, flip_small_runs

    pixels = mask.view(np.uint8)
    starts, stops, parents = np.empty((3, count_runs(pixels, int(value))), np.int32)
    sizes, row_ends = np.zeros(len(starts), np.int64), np.zeros(len(mask) + 1, np.int64)
    runs = starts, stops, parents, sizes, row_ends
    flip_small_runs(pixels, int(value), float(min_size), int(connectivity == 8), *runs)
    return mask
