"""MEF-SSIM's ideal patch, for frames that come one at a time."""

from typing import Literal

import numpy as np

from fusekit.filters import Region, Tile
from fusekit.typing import Floats

# Where all frames are flat, they count alike. Running sums can leave a variance below 0 there.
_FLOOR = 1e-12


class Strongest:
    """Weights that mix the frames' structures and give the mix the greatest of their contrasts.

    A frame of contrast c has the gain ``max(c) * c**(power - 1) / sum(c**power)``, of which only
    the middle factor is needed while the frame is at hand. The power is 3 or 5: a higher one would
    leave the range of float32.
    """

    def __init__(self, shape: tuple[int, ...], power: Literal[3, 5] = 3) -> None:
        self.contrast, self._total = np.zeros((2, *shape), np.float32)
        self._power = power

    def add(self, variance: Floats, tile: Tile) -> Floats:
        """Count a frame's core, and return the weights of the window that has this variance."""
        variance = variance.clip(_FLOOR, np.inf)  # Quicker than `np.maximum` with a number.
        weights = variance if self._power == 3 else variance**2
        contrast, greatest = np.sqrt(variance[tile.inside]), self.contrast[tile.core]
        np.maximum(greatest, contrast, out=greatest)
        self._total[tile.core] += contrast * weights[tile.inside]
        return weights

    def divisor(self, region: Region = np.s_[:, :]) -> Floats:
        """Return what turns a weighted sum of all the counted frames into the mix."""
        return self._total[region] / self.contrast[region]
