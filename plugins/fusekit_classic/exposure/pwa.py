"""The patch-wise approach to exposure fusion."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fusekit.filters import Region, channel_dot, fill_by_tiles
from fusekit.fuser import Fuser, Stack
from fusekit.image.arrays import Image
from fusekit_classic.exposure.brightness import mean_levels
from fusekit_classic.exposure.patches import Patches

_SIDE = 11


@dataclass(frozen=True, kw_only=True)
class Pwa(Fuser):
    """Build each patch from the greatest strength, the strong structures and a well-exposed mean.

    Colour counts as structure, so hues can shift where one channel of a source is clipped.

    References
    ----------
    K. Ma, Z. Wang, "Multi-exposure image fusion: a patch-wise approach", ICIP, 2015.
    """

    name: ClassVar[str] = "pwa"
    title: ClassVar[str] = "PWA"
    tasks: ClassVar[tuple[str, ...]] = ("exposure",)
    samples: ClassVar[None] = None
    min_side: ClassVar[int] = _SIDE

    def fuse(self, stack: Stack) -> Image:
        image_means = mean_levels(stack)

        def fuse_window(window: Region) -> Image:
            patches = Patches([source[window] for source in stack], _SIDE)
            mean, strength, gains = patches.desired(image_means)
            return patches.synthesize(mean, strength, gains, -channel_dot(gains, patches.means))

        return fill_by_tiles(np.empty_like(stack[0]), fuse_window, halo=_SIDE + 1)
