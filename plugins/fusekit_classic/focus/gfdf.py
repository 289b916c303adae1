"""Focus region detection with the guided filter."""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from fusekit.filters import (
    Mask,
    Region,
    box_mean,
    clean_regions,
    feathered_blend,
    fill_by_tiles,
    guided_filter,
    unit_gray,
)
from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.options import Between, PositiveFloat, PositiveInt
from fusekit.typing import Floats, FocusMap
from fusekit_classic.focus._pairs import PairMapFuser

_MEAN_RADIUS = 3


@dataclass(frozen=True, kw_only=True)
class Gfdf(PairMapFuser):
    """Take each region from the source with more fine detail, and feather the seams.

    16-bit and float sources keep their precision.

    Parameters
    ----------
    radius
        Radius in pixels of the guided filter, which pools the detail and feathers the seams.
    epsilon
        Regulariser of the guided filter. Lower it to make seams follow edges more closely.
    min_region
        Regions below this share of the image go to the source that surrounds them.

    References
    ----------
    X. Qiu, M. Li, L. Zhang, X. Yuan, "Guided filter-based multi-focus image fusion through focus
    region detection", Signal Processing: Image Communication 72, 2019.
    """

    name: ClassVar[str] = "gfdf"
    title: ClassVar[str] = "GFDF"
    samples: ClassVar[None] = None
    radius: PositiveInt = 5
    epsilon: PositiveFloat = 0.3
    min_region: Annotated[float, Between(0, 0.5)] = 0.01

    def fuse_and_map(self, stack: Stack) -> tuple[Image, FocusMap]:
        first_wins = self._detect(stack)
        first_wins = clean_regions(first_wins, math.ceil(self.min_region * first_wins.size))
        fused = feathered_blend(stack, first_wins, self._feather, 2 * self.radius)
        return fused, (~first_wins).view(np.uint8)

    def _detect(self, stack: Stack) -> Mask:
        def compare(window: Region) -> Mask:
            first, second = (self._focus(unit_gray(source[window])) for source in stack)
            return first > second

        halo = 2 * self.radius + _MEAN_RADIUS
        return fill_by_tiles(np.empty(stack.shape[1:3], bool), compare, halo)

    def _focus(self, plane: Floats) -> Floats:
        rough = np.abs(plane - box_mean(plane, _MEAN_RADIUS, "replicate"))
        return guided_filter(plane, rough, self.radius, self.epsilon)

    def _feather(self, first_wins: Mask, first: Image, second: Image) -> Floats:
        guide = np.where(first_wins, unit_gray(first), unit_gray(second))
        return guided_filter(guide, first_wins.astype(guide.dtype), self.radius, self.epsilon)
