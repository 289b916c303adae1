"""The gray picture at quarter size, where MEF-SSIM has its last scale and where halos arise."""

import math
from typing import Literal

import numpy as np

from fusekit.filters import Tile, gaussian_blur
from fusekit.threads import thread_map
from fusekit.typing import Floats
from fusekit_originals.refine.poisson import FIRM, Limits, between, integrate, steps
from fusekit_originals.refine.scales import patch_variance
from fusekit_originals.refine.strongest import Strongest
from fusekit_originals.refine.tiling import strips

_WIDE_RADIUS = 5  # MEF-SSIM's patch at this scale.
_WIDE_SHARE = 0.4
# SSIM divides an error by the local variance plus a constant, so strong edges give way first.
_YIELDING_CONTRAST = 10 / 255
# MEF-SSIM is blind to brightness, so three rules tie that to each pixel's best exposure. The
# weakest, which `reach` sets, pulls towards it.
_MID_GRAY = 0.5
# The next lifts wide shadows to a share of it, or to a level, and lets small ones stay black.
_LIFTED_SHARE, _LIFTED_LEVEL, _LIFT_REACH = 0.9, 0.36, 0.11
# The firmest keeps shares of its distances from black and white, and room for the finer detail.
_KEPT_FROM_BLACK, _KEPT_FROM_WHITE = 0.3, 0.15
_HEADROOM = 0.02
_LOWEST_CEILING = 0.8  # To hold a deep colour any lower would darken all around it.
# In a larger picture an edge is less of the way across a wall, so the wall would darken before the
# edge gave way. The yielding contrast and the lift's reach shrink by these powers of the size.
_USUAL_DIAGONAL, _YIELDING_POWER, _LIFT_POWER = 170, 0.75, 0.35


class _Slopes:
    """The differences between neighbours, mixed in favour of the frame with most contrast."""

    def __init__(self, shape: tuple[int, ...], power: Literal[3, 5]) -> None:
        self.strongest = Strongest(shape, power)
        self._sums = np.zeros((2, *shape), np.float32)

    def add(self, slopes: Floats, variance: Floats, tile: Tile) -> None:
        weights = between(self.strongest.add(variance, tile))
        self._sums[:, *tile.core] += slopes[:, *tile.inside] * weights[:, *tile.inside]

    def mixed(self) -> Floats:
        return self._sums / between(self.strongest.divisor())


class Tone:
    """Gathers the slopes that the picture should have, and the range of its exposures."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._narrow, self._wide = _Slopes(shape, power=3), _Slopes(shape, power=5)
        self._darkest, self._brightest = np.ones(shape, np.float32), np.zeros(shape, np.float32)

    def add(self, gray: Floats, finer_variance: Floats) -> None:
        """Count a frame in 0..1, with the variance of its patches at the scale above."""

        def add_strip(strip: Tile) -> None:
            slopes = steps(gray[strip.window])
            self._narrow.add(slopes, finer_variance[strip.window], strip)
            self._wide.add(slopes, patch_variance(gray[strip.window], _WIDE_RADIUS), strip)
            for extreme, limit in ((np.minimum, self._darkest), (np.maximum, self._brightest)):
                extreme(limit[strip.core], gray[strip.core], out=limit[strip.core])

        thread_map(add_strip, strips(gray.shape, _WIDE_RADIUS + 1))

    def solve(self, reach: float, ceiling: Floats) -> Floats:
        """Return the gray picture. A pixel keeps below its `ceiling`, if some frame has it so.

        This uses the sums up.
        """
        slopes = _WIDE_SHARE * self._wide.mixed() + (1 - _WIDE_SHARE) * self._narrow.mixed()
        # Any exposure between two frames counts, so a gap in the bracket reverses no tones.
        best = np.minimum(np.maximum(self._darkest, _MID_GRAY), self._brightest)
        diagonal = math.hypot(*best.shape)
        smallness = _USUAL_DIAGONAL / diagonal
        yielding = _YIELDING_CONTRAST * smallness**_YIELDING_POWER
        stiffness = 1 / (1 + (self._narrow.strongest.contrast / yielding) ** 2)
        stiffness = gaussian_blur(stiffness, sigma=1, radius=3)
        lift = _strength(_LIFT_REACH * smallness**_LIFT_POWER * diagonal)
        del self._narrow, self._wide, self._darkest, self._brightest  # Makes room for the solver.
        limits = _limits(best, ceiling, lift)
        return integrate(slopes, stiffness, best, _strength(reach * diagonal), limits)


def _limits(best: Floats, ceiling: Floats, lift: float) -> list[Limits]:
    """Return a soft floor and firm bounds. A soft ceiling as well would leave a glow in the sky."""
    lifted = np.minimum(_LIFTED_SHARE * best, _LIFTED_LEVEL)
    lowest = np.minimum(_HEADROOM + _KEPT_FROM_BLACK * best, best)
    highest = 1 - _HEADROOM - _KEPT_FROM_WHITE * (1 - best)
    highest = np.maximum(np.minimum(highest, np.maximum(ceiling, _LOWEST_CEILING)), best)
    return [Limits(lifted, highest, lift), Limits(lowest, highest, FIRM)]


def _strength(distance: float) -> float:
    """Return the pull that the slopes can resist over this many pixels."""
    return distance**-2
