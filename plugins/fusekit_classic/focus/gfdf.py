"""Focus region detection with the guided filter."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Annotated, ClassVar, TypeAlias

import numpy as np

from fusekit.filters.borders import Floats
from fusekit.filters.box import box_mean
from fusekit.filters.gray import gray
from fusekit.filters.guided import guided_filter
from fusekit.filters.regions import Mask, clean_regions
from fusekit.fuser import FocusMap, Stack
from fusekit.image.arrays import Image, white_level
from fusekit.options import Between, PositiveInt
from fusekit.threads import thread_map
from fusekit_classic.focus._pairs import PairMapFuser, blend

_Window: TypeAlias = tuple[slice, ...]
_MEAN_RADIUS = 3
_TILE_SIDE = 320  # A tile's temporaries stay in the cache.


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
    samples: ClassVar[None] = None
    radius: PositiveInt = 5
    epsilon: Annotated[float, Between(1e-4)] = 0.3
    min_region: Annotated[float, Between(0, 0.5)] = 0.01

    def fuse_and_map(self, stack: Stack) -> tuple[Image, FocusMap]:
        first_wins = self._detect(stack)
        first_wins = clean_regions(first_wins, math.ceil(self.min_region * first_wins.size))
        return self._compose(stack, first_wins), (~first_wins).view(np.uint8)

    def _detect(self, stack: Stack) -> Mask:
        first_wins = np.empty(stack.shape[1:3], bool)

        def compare(tile: _Window, context: _Window, core: _Window) -> None:
            first, second = (self._focus(_unit_gray(source[context])) for source in stack)
            first_wins[tile] = first[core] > second[core]

        _for_each_tile(compare, first_wins.shape, 2 * self.radius + _MEAN_RADIUS)
        return first_wins

    def _focus(self, plane: Floats) -> Floats:
        rough = np.abs(plane - box_mean(plane, _MEAN_RADIUS, "replicate"))
        return guided_filter(plane, rough, self.radius, self.epsilon)

    def _compose(self, stack: Stack, first_wins: Mask) -> Image:
        first, second = stack
        fused = np.empty_like(first)

        def feather(tile: _Window, context: _Window, core: _Window) -> None:
            decision = first_wins[context]
            if decision.all() or not decision.any():  # The filter leaves a constant as it is.
                fused[tile] = (first if decision.any() else second)[tile]
                return
            guide = np.where(decision, _unit_gray(first[context]), _unit_gray(second[context]))
            weight = guided_filter(guide, decision.astype(guide.dtype), self.radius, self.epsilon)
            fused[tile] = blend(weight[core], first[tile], second[tile])

        _for_each_tile(feather, first_wins.shape, 2 * self.radius)
        return fused


def _unit_gray(image: Image) -> Floats:
    return gray(image, np.float32) / white_level(image.dtype)


def _for_each_tile(
    function: Callable[[_Window, _Window, _Window], None], shape: tuple[int, ...], margin: int
) -> None:
    """Pass each tile, the tile with its margin, and the place of the first within the second."""

    def spans(length: int) -> list[tuple[slice, slice, slice]]:
        step = math.ceil(length / math.ceil(length / max(_TILE_SIDE, 8 * margin)))
        bounds = [(start, min(start + step, length)) for start in range(0, length, step)]
        return [
            (slice(start, stop), slice(low, stop + margin), slice(start - low, stop - low))
            for start, stop in bounds
            for low in [max(start - margin, 0)]
        ]

    thread_map(lambda axes: function(*zip(*axes, strict=True)), product(*map(spans, shape)))
