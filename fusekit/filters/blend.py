"""Multiresolution blending: Laplacian pyramids of images under Gaussian pyramids of weights."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from math import ceil, prod
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fusekit.filters.pyramid import add_expanded, over_rows, reduce
from fusekit.image.arrays import Image, white_level
from fusekit.typing import Floats

if TYPE_CHECKING:
    from fusekit.filters._pyramid_kernels import WeightedSource

Weight: TypeAlias = NDArray[np.float32]


def blend(
    sources: Sequence[Image] | Image, weigh: Callable[[int, Weight], object], levels: int
) -> Image:
    """Blend two or more H×W×C images of one dtype, and return the result clipped, in that dtype.

    The shares sum to 1 at every level, so the blend is the first source, the anchor, plus the
    blend of the others' differences from it. That halves the work for a pair. The sources are
    visited one at a time, up the stack and down again, so memory does not grow with their number.

    Parameters
    ----------
    sources
        Anything with a length and an index.
    weigh
        ``weigh(k, out)`` fills an H×W plane with the weights of source k, which must be positive.
    levels
        Number of levels, the full size included.

    References
    ----------
    P. J. Burt, E. H. Adelson, "A multiresolution spline with application to image mosaics",
    ACM Transactions on Graphics 2(4), 1983.

    Examples
    --------
    >>> pair = [np.full((8, 8, 1), level, np.uint8) for level in (40, 200)]
    >>> blend(pair, lambda k, out: out.fill([3, 1][k]), levels=2).item(0)
    80
    """
    pyramids = _Pyramids(sources[0], levels, is_pair=len(sources) == 2)
    weigh(0, pyramids.total)
    for index in range(1, len(sources)):
        weigh(index, pyramids.weight)
        pyramids.count_weight()
    for index in range(len(sources) - 1, 1, -1):
        pyramids.add(sources[index])
        weigh(index - 1, pyramids.weight)
    return pyramids.add_last_and_collapse(sources[1])


class _Pyramids:
    """The Gaussian pyramid of the current source, and the sums of all weighted Laplacian ones.

    Both end in a level of zeros, which makes the top level a Laplacian level like the others.
    """

    def __init__(self, anchor: Image, levels: int, is_pair: bool) -> None:
        height, width, channels = anchor.shape
        sizes = [
            (ceil(height / 2**level), ceil(width / 2**level)) for level in range(1, levels + 1)
        ]
        planes = _allocate(
            [(2, height, width), (channels, 0 if is_pair else height, width)]
            + [(count, *size) for count in (channels, channels + 1) for size in sizes]
        )
        self.anchor = anchor
        self.total, self.weight = planes[0]
        self.sums, self.gaussians = planes[1 : levels + 2], planes[levels + 2 :]
        for level in (*self.sums, self.gaussians[-1]):
            _clear(level)

    def count_weight(self) -> None:
        def add(start: int, stop: int) -> None:
            self.total[start:stop] += self.weight[start:stop]

        over_rows(add, len(self.total), self.total.size)

    def add(self, source: Image) -> None:
        from fusekit.filters._pyramid_kernels import add_source_rows

        weighted = self._add_coarse_levels(source)
        rows = partial(add_source_rows, weighted, self.gaussians[0], self.sums[0])
        over_rows(rows, len(source), 2 * source.size)

    def add_last_and_collapse(self, source: Image) -> Image:
        from fusekit.filters._pyramid_kernels import finish_rows

        weighted = self._add_coarse_levels(source)
        for coarse, fine in pairwise(reversed(self.sums[1:-1])):
            add_expanded(fine, coarse)
        out, white = np.empty_like(weighted.source), white_level(source.dtype)
        rows = partial(
            finish_rows, weighted, self.gaussians[0], self.sums[0], self.sums[1], white, out
        )
        over_rows(rows, len(source), 4 * source.size)
        return out.reshape(source.shape)

    def _add_coarse_levels(self, source: Image) -> "WeightedSource":
        from fusekit.filters._pyramid_kernels import (
            WeightedSource,
            add_detail_rows,
            reduce_source_rows,
        )

        if (source.shape, source.dtype) != (self.anchor.shape, self.anchor.dtype):
            raise ValueError("The images of a blend must have one shape and one dtype.")
        weighted = WeightedSource(as_rows(source), as_rows(self.anchor), self.weight, self.total)
        if filled := self.gaussians[:-1]:
            rows = partial(reduce_source_rows, weighted, filled[0])
            over_rows(rows, filled[0].shape[1], 2 * source.size)
        for fine, coarse in pairwise(filled):
            reduce(fine, out=coarse)
        for (fine, coarse), sums in zip(pairwise(self.gaussians), self.sums[1:-1], strict=True):
            over_rows(partial(add_detail_rows, fine, coarse, sums), fine.shape[1], fine.size)
        return weighted


def _allocate(shapes: Sequence[tuple[int, ...]]) -> list[Floats]:
    """Cut arrays from one block. NumPy gives a large block huge pages, which fault far less."""
    ends = list(accumulate(map(prod, shapes)))
    blocks = np.split(np.empty(ends[-1], np.float32), ends[:-1])
    return [block.reshape(shape) for block, shape in zip(blocks, shapes, strict=True)]


def _clear(planes: Floats) -> None:
    """Fill with zeros on several threads, since the first touch of a page is slow."""
    if planes.size:
        over_rows(lambda start, stop: planes[:, start:stop].fill(0), planes.shape[1], planes.size)


def as_rows(image: Image) -> Image:
    return np.ascontiguousarray(image).reshape(len(image), -1)
