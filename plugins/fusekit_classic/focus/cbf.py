"""Fusion by pixel significance, measured with the cross bilateral filter."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Literal

import numpy as np

from fusekit.filters import gaussian_taps
from fusekit.fuser import Fuser, Stack
from fusekit.image.arrays import Image
from fusekit.options import PositiveFloat, PositiveInt
from fusekit.threads import split_rows
from fusekit.typing import Floats
from fusekit_classic.focus._pairs import Levels, quantize


@dataclass(frozen=True, kw_only=True)
class Cbf(Fuser):
    """Weigh each pixel by the detail that a filter guided by the other source removes from it.

    Each channel is fused on its own.

    Parameters
    ----------
    radius
        Radius in pixels of the cross bilateral filter.
    sigma_space
        Its spatial scale, in pixels.
    sigma_range
        Its tonal scale, on 0..255.

    References
    ----------
    B. K. Shreyamsha Kumar, "Image fusion based on pixel significance using cross bilateral
    filter", Signal, Image and Video Processing 9(5), 2015.
    """

    name: ClassVar[str] = "cbf"
    title: ClassVar[str] = "CBF"
    tasks: ClassVar[tuple[str, ...]] = ("focus", "infrared")
    sources: ClassVar[Literal["any", "pair"]] = "pair"
    samples: ClassVar[type[np.uint8]] = np.uint8
    working_bytes: ClassVar[int] = 25
    radius: PositiveInt = 5
    sigma_space: PositiveFloat = 1.8
    sigma_range: PositiveFloat = 25.0

    def fuse(self, stack: Stack) -> Image:
        return np.dstack([self._fuse_channel(*pair) for pair in np.moveaxis(stack, 3, 0)])

    def _fuse_channel(self, first: Levels, second: Levels) -> Levels:
        first_weight = _significance(self._detail(first, guide=second))
        second_weight = _significance(self._detail(second, guide=first))
        total = first_weight + second_weight
        return quantize((first_weight * first + second_weight * second) / total)

    def _detail(self, plane: Levels, guide: Levels) -> Floats:
        from fusekit_classic.focus._cbf_kernels import bilateral_detail

        detail: Floats = np.empty(plane.shape)
        nearness = gaussian_taps(self.sigma_space, self.radius)
        likeness = gaussian_taps(self.sigma_range, 255)
        plane, guide = (np.pad(levels, self.radius, "reflect") for levels in (plane, guide))
        fill = partial(bilateral_detail, plane, guide, nearness, likeness, detail)
        split_rows(fill, len(detail), detail.shape[1])
        return detail


def _significance(detail: Floats) -> Floats:
    """Sum the eigenvalues of the row and column covariances of each 5×5 window.

    The eigenvalues of a covariance matrix sum to its trace, so the variances are enough.
    """
    from fusekit_classic.focus._cbf_kernels import window_variances

    padded, weight = np.pad(detail, 2, "reflect"), np.empty(detail.shape)
    split_rows(partial(window_variances, padded, weight), len(detail), detail.shape[1])
    weight[weight == 0] = np.finfo(float).eps
    return weight
