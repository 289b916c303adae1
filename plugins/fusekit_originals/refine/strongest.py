"""MEF-SSIM's ideal patch, for frames that come one at a time."""

import numpy as np

from fusekit.filters import Region
from fusekit.typing import Floats

# Where all frames are flat, they count alike. Running sums can leave a variance below 0 there.
_FLOOR = np.float32(1e-12)
_EVERYWHERE = np.s_[:, :]


class Strongest:
    """Weights that mix the frames' structures and give the mix the greatest of their contrasts.

    A frame of contrast c has the gain ``max(c) * c**(power - 1) / sum(c**power)``, of which only
    the middle factor is needed while the frame is at hand. The power is 3 or 5: a higher one would
    leave the range of float32.
    """

    def __init__(self, shape: tuple[int, ...], power: int = 3) -> None:
        self.contrast, self._total = np.zeros((2, *shape), np.float32)
        self._power = power

    def weigh(self, variance: Floats) -> Floats:
        """Return the weights of a frame whose patches have this variance."""
        return np.maximum(variance, _FLOOR) ** (self._power // 2)

    def count(self, variance: Floats, region: Region = _EVERYWHERE) -> None:
        contrast, greatest = np.sqrt(np.maximum(variance, _FLOOR)), self.contrast[region]
        np.maximum(greatest, contrast, out=greatest)
        self._total[region] += contrast * self.weigh(variance)

    def divisor(self, region: Region = _EVERYWHERE) -> Floats:
        """Return what turns a weighted sum of all the counted frames into the mix."""
        return self._total[region] / self.contrast[region]
