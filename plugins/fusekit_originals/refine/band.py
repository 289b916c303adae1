"""The detail that lies between one scale and the next."""

import numpy as np

from fusekit.filters import Region, Tile, box_mean, halve, halved_shape
from fusekit.typing import Floats
from fusekit_originals.refine.palette import gray_of
from fusekit_originals.refine.scales import double, halved_region, halved_tile, patch_variance
from fusekit_originals.refine.strongest import Strongest

_RADIUS = 1  # In the halved image, so a patch has 6×6 pixels.

ADD_HALO = 2 * (_RADIUS + 2)  # The detail and the weights are interpolated once each.
RESTORE_HALO = 2


class Band:
    """Mixes what halving takes from C×H×W planes, in favour of the frame with most contrast."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._detail = np.zeros(shape, np.float32)
        self._strongest = Strongest(halved_shape(shape[1:]))

    def add(self, planes: Floats, tile: Tile) -> tuple[Floats, Floats]:
        """Take the detail out of a frame's window. Return it halved, and its patches' variance."""
        import cv2

        halved = np.array([halve(plane) for plane in planes])
        for fine, coarse in zip(planes, halved, strict=True):
            fine -= double(coarse, fine.shape)
        variance = box_mean(halve(gray_of(planes) ** 2), _RADIUS, "mirror")
        variance += patch_variance(gray_of(halved), _RADIUS)
        weight = double(self._strongest.add(variance, halved_tile(tile)), planes.shape[1:])
        for fine, total in zip(planes, self._detail, strict=True):
            cv2.accumulateProduct(fine[tile.inside], weight[tile.inside], total[tile.core])
        return halved, variance

    def restore(self, halved: Floats, window: Region) -> Floats:
        """Return the planes of a window: its `halved` planes plus the mixed detail."""
        detail = self._detail[:, *window]
        planes = detail / double(self._strongest.divisor(halved_region(window)), detail.shape[1:])
        for fine, coarse in zip(planes, halved, strict=True):
            fine += double(coarse, fine.shape)
        return planes
