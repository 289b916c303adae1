"""The gray picture at quarter size, where MEF-SSIM has its last scale and where halos arise."""

import numpy as np

from fusekit.filters import gaussian_blur
from fusekit.typing import Floats
from fusekit_originals.refine.color import gray_of
from fusekit_originals.refine.poisson import between, integrate, steps
from fusekit_originals.refine.scales import patch_variance
from fusekit_originals.refine.strongest import Strongest

_WIDE_RADIUS = 5  # MEF-SSIM's patch at this scale.
_WIDE_SHARE = 0.4
_EXPOSURE_SIGMA = 0.25
# SSIM divides an error by the local variance plus a constant, so strong edges give way first.
_YIELDING_CONTRAST = 14 / 255
# MEF-SSIM is blind to brightness. A pixel keeps these shares of the distance from black and from
# white that it has in the best-exposed frames, and a little more for the finer detail.
_KEPT_FROM_BLACK, _KEPT_FROM_WHITE = 0.35, 0.15
_HEADROOM = 0.02


class _Slopes:
    """The differences between neighbours, mixed in favour of the frame with most contrast."""

    def __init__(self, shape: tuple[int, ...], power: int) -> None:
        self.strongest = Strongest(shape, power)
        self._sums = np.zeros((2, *shape), np.float32)

    def add(self, slopes: Floats, variance: Floats) -> None:
        self._sums += slopes * between(self.strongest.weigh(variance))
        self.strongest.count(variance)

    def mixed(self) -> Floats:
        return self._sums / between(self.strongest.divisor())


class Tone:
    """Gathers the slopes that the picture should have, and its rough brightness."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._narrow, self._wide = _Slopes(shape, power=3), _Slopes(shape, power=5)
        self._exposed, self._total = np.zeros((2, *shape), np.float32)

    def add(self, planes: Floats, finer_variance: Floats) -> None:
        """Count a frame in 0..1, with the variance of its patches at the scale above."""
        gray = gray_of(planes)
        slopes = steps(gray)
        self._narrow.add(slopes, finer_variance)
        self._wide.add(slopes, patch_variance(gray, _WIDE_RADIUS))
        weight = np.exp((gray - 0.5) ** 2 * (-0.5 / _EXPOSURE_SIGMA**2))
        self._exposed += weight * gray
        self._total += weight

    def solve(self, reach: float) -> Floats:
        slopes = _WIDE_SHARE * self._wide.mixed() + (1 - _WIDE_SHARE) * self._narrow.mixed()
        contrast = self._narrow.strongest.contrast / _YIELDING_CONTRAST
        stiffness = gaussian_blur(1 / (1 + contrast**2), sigma=1, radius=3)
        exposed = self._exposed / self._total
        lowest = np.minimum(exposed, _HEADROOM + _KEPT_FROM_BLACK * exposed)
        highest = np.maximum(exposed, 1 - _HEADROOM - _KEPT_FROM_WHITE * (1 - exposed))
        pull = 1 / (reach**2 * exposed.size)
        return integrate(slopes, stiffness, exposed, pull, (lowest, highest))
