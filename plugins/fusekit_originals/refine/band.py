"""The detail that lies between one scale and the next."""

from collections.abc import Callable

import numpy as np

from fusekit.filters import Tile, box_mean, halo_tiles, halve, halved_shape
from fusekit.image.arrays import Image
from fusekit.threads import thread_map
from fusekit.typing import Floats
from fusekit_originals.refine.palette import gray_of
from fusekit_originals.refine.scales import double, halved_region, patch_variance
from fusekit_originals.refine.strongest import Strongest

_RADIUS = 1  # In the halved image, so a patch has 6×6 pixels.
_HALO = 2 * (_RADIUS + 2)  # The detail and the weights are interpolated once each.


class Band:
    """Mixes what halving takes from C×H×W planes, in favour of the frame with most contrast."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._tiles = halo_tiles(shape[1:], _HALO)
        self._detail = np.zeros(shape, np.float32)
        self._strongest = Strongest(halved_shape(shape[1:]))

    def add(self, planes: Image, halved: Floats, variances: Floats | None = None) -> None:
        """Take a frame's detail. Fill in its `halved` planes, and its patches' `variances`."""
        import cv2

        def add_tile(tile: Tile) -> None:
            detail = planes[:, *tile.window].astype(np.float32, order="C")
            coarse = np.array([halve(plane) for plane in detail])
            for fine, plane in zip(detail, coarse, strict=True):
                fine -= double(plane, fine.shape)
            variance = box_mean(halve(np.square(gray_of(detail))), _RADIUS, "mirror")
            variance += patch_variance(gray_of(coarse), _RADIUS)
            weight = double(self._strongest.weigh(variance), detail.shape[1:])
            for fine, total in zip(detail, self._detail, strict=True):
                cv2.accumulateProduct(fine[tile.inside], weight[tile.inside], total[tile.core])
            core, inside = halved_region(tile.core), halved_region(tile.inside)
            self._strongest.count(variance[inside], core)
            halved[:, *core] = coarse[:, *inside]
            if variances is not None:
                variances[core] = variance[inside]

        thread_map(add_tile, self._tiles)

    def restore(self, halved: Floats, out: Image, to_pixels: Callable[[Floats], Image]) -> Image:
        """Fill and return an H×W×C image: the `halved` planes plus the mixed detail."""

        def restore_tile(tile: Tile) -> None:
            window, size = halved_region(tile.window), out[tile.window].shape
            divisor = double(self._strongest.divisor(window), size)
            planes = self._detail[:, *tile.core] / divisor[tile.inside]
            for fine, plane in zip(planes, halved[:, *window], strict=True):
                fine += double(plane, size)[tile.inside]
            out[tile.core] = to_pixels(planes)

        thread_map(restore_tile, self._tiles)
        return out
