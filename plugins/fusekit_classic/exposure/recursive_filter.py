"""The recursive edge-aware filter of the domain transform."""

from functools import partial

import numpy as np

from fusekit.filters import Region, fill_by_tiles, to_planes
from fusekit.image.arrays import Image, white_level
from fusekit.threads import split_rows
from fusekit.typing import Floats

_ITERATIONS = 3


def smooth_along_edges(plane: Floats, guide: Image, space_sigma: float, range_sigma: float) -> None:
    """Smooth a plane in place, but not across the edges of an H×W×C guide.

    A gray guide counts as three equal channels.

    References
    ----------
    E. S. L. Gastal, M. M. Oliveira, "Domain transform for edge-aware image and video processing",
    ACM Transactions on Graphics 30(4), 2011.
    """
    from fusekit_classic.exposure._recursive_kernels import sweep_columns, sweep_rows

    height, width = plane.shape
    sigma = space_sigma * 3**0.5 * 2 ** (_ITERATIONS - 1) / (4**_ITERATIONS - 1) ** 0.5
    stretch = space_sigma / range_sigma * 3 / guide.shape[2] / white_level(guide.dtype)

    def pull(axis: int, window: Region) -> Floats:
        planes = to_planes(guide[window], plane.dtype)
        steps = np.abs(planes - np.roll(planes, 1, axis)).sum(axis=0)
        return np.exp(-(2**0.5) / sigma * (1 + stretch * steps))

    down, across = (fill_by_tiles(np.empty_like(plane), partial(pull, axis), 1) for axis in (1, 2))
    for _ in range(_ITERATIONS):
        split_rows(partial(sweep_rows, plane, across), height, width)
        split_rows(partial(sweep_columns, plane, down), width, height // 4)
        # Each iteration halves sigma, which squares the pull.
        down *= down
        across *= across
