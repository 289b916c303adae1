"""The steps between MEF-SSIM's scales, each of which has the means of 2×2 blocks of the last."""

from collections.abc import Sequence

import numpy as np

from fusekit.filters import Region, Tile
from fusekit.typing import Floats


def double(plane: Floats, shape: Sequence[int]) -> Floats:
    """Interpolate a halved plane back to the shape that it had."""
    import cv2

    return cv2.resize(plane, None, fx=2, fy=2)[: shape[0], : shape[1]]


def halved_region(region: Region) -> Region:
    rows, columns = region
    return _halved_span(rows), _halved_span(columns)


def _halved_span(span: slice) -> slice:
    return slice(span.start // 2, (span.stop + 1) // 2)


def halved_tile(tile: Tile) -> Tile:
    return Tile(*map(halved_region, tile))


def patch_variance(plane: Floats, radius: int) -> Floats:
    """Return the variance around each pixel. Its sums are float64, since it is their difference."""
    import cv2

    window = {"ddepth": cv2.CV_64F, "ksize": (2 * radius + 1,) * 2}
    mean, power = cv2.boxFilter(plane, **window), cv2.sqrBoxFilter(plane, **window)
    power -= np.square(mean, out=mean)
    return power.astype(np.float32)
