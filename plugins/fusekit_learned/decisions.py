"""From a yes-or-no focus decision to a fused image."""

from collections.abc import Callable

import numpy as np

from fusekit.filters.borders import Floats
from fusekit.filters.planes import from_planes, to_planes
from fusekit.filters.regions import Mask
from fusekit.filters.tiles import Region, fill_by_tiles
from fusekit.fuser import Stack
from fusekit.image.arrays import Image

SMALL_REGION = 0.01
"""A region below this share of the image goes to the source that surrounds it."""

_ROUNDING_NOISE = 1e-4  # A weight a hair below 1 must not cost a whole level.


def feathered_blend(
    pair: Stack,
    first_wins: Mask,
    feather: Callable[[Image, Floats], Floats],
    reach: int,
    *,
    truncate: bool = False,
) -> Image:
    """Copy each region from its source, and mix the two along the seams.

    Parameters
    ----------
    feather
        Given the unmixed composite and the decision as 0 or 1, returns the first source's weight.
        It looks no further than `reach`, and leaves a constant decision as it is.
    truncate
        Round 8-bit results down.
    """

    def blend(window: Region) -> Image:
        decision, (first, second) = first_wins[window], pair[:, *window]
        if decision.all() or not decision.any():
            return first if decision.any() else second
        weight = feather(np.where(decision[..., None], first, second), decision.astype(np.float64))
        mixed, others = to_planes(first), to_planes(second)
        mixed = others + weight * (mixed - others)
        if truncate and pair.dtype == np.uint8:
            mixed = np.floor(mixed + _ROUNDING_NOISE)
        return from_planes(mixed, pair.dtype)

    return fill_by_tiles(np.empty_like(pair[0]), blend, reach)
