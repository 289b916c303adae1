"""From a decision between two sources to their fused image."""

from collections.abc import Callable

import numpy as np

from fusekit.filters.planes import from_planes, to_planes
from fusekit.filters.regions import Mask
from fusekit.filters.tiles import Region, fill_by_tiles
from fusekit.image.arrays import Image
from fusekit.typing import Floats

_ROUNDING_NOISE = 1e-4  # A weight a hair below 1 must not cost a whole level.


def mix(weight: Floats, first: Image, second: Image, *, truncate: bool = False) -> Image:
    """Mix two H×W×C images, giving `weight` to the first. The result has their sample type.

    With `truncate`, 8-bit results are rounded down.

    >>> mix(np.array([[0.25]]), np.uint8([[[200]]]), np.uint8([[[40]]])).item()
    80
    """
    mixed, base = (to_planes(image, np.result_type(weight, first)) for image in (first, second))
    mixed -= base
    mixed *= weight
    mixed += base
    if truncate and first.dtype == np.uint8:
        mixed = np.floor(mixed + _ROUNDING_NOISE)
    return from_planes(mixed, first.dtype)


def feathered_blend(
    pair: Image,
    first_wins: Mask,
    feather: Callable[[Mask, Image, Image], Floats],
    reach: int,
    *,
    truncate: bool = False,
) -> Image:
    """Copy each region from its source in a 2×H×W×C pair, and `mix` the two along the seams.

    Parameters
    ----------
    feather
        ``feather(first_wins, first, second)`` returns the first source's weight in one tile. It
        looks no further than `reach`, and leaves a constant decision as it is.

    Examples
    --------
    >>> pair, first_wins = np.uint8([[[[9], [9]]], [[[1], [1]]]]), np.bool_([[1, 0]])
    >>> feathered_blend(pair, first_wins, lambda wins, *_: wins * 0.5, reach=1).tolist()
    [[[5], [1]]]
    """

    def blend(window: Region) -> Image:
        decision, (first, second) = first_wins[window], pair[:, *window]
        if decision.all() or not decision.any():
            return first if decision.any() else second
        return mix(feather(decision, first, second), first, second, truncate=truncate)

    return fill_by_tiles(np.empty_like(pair[0]), blend, reach)
