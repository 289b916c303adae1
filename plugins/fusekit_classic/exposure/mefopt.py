"""Exposure fusion by optimising the colour MEF-SSIM index."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from fusekit.filters import (
    Tile,
    channel_dot,
    first_greatest,
    from_planes,
    halo_tiles,
    patch_sums,
    spread,
    to_planes,
)
from fusekit.fuser import Fuser, Stack
from fusekit.image.arrays import Image, white_level
from fusekit.options import NonNegativeInt, PositiveFloat
from fusekit.threads import thread_map
from fusekit.typing import Floats
from fusekit_classic.exposure.brightness import exposedness, mean_levels
from fusekit_classic.exposure.mertens import Mertens
from fusekit_classic.exposure.patches import patch_moments

_SIDE = 8
_LOCAL_SIGMA = 0.2
_CONVERGED = 2e-6


@dataclass(frozen=True, kw_only=True)
class Mefopt(Fuser):
    """Start from `mertens` and climb the MEF-SSIMc index by accelerated gradient ascent.

    Parameters
    ----------
    step
        The authors' step, on the 0..255 scale. It is too long for some images, where the ascent
        turns chaotic and the last few levels depend on rounding. 50 is calmer.
    iterations
        The most steps to take. The ascent also ends when the index changes by less than 2e-6.

    References
    ----------
    K. Ma, Z. Duanmu, H. Yeganeh, Z. Wang, "Multi-exposure image fusion by optimizing a structural
    similarity index", IEEE Transactions on Computational Imaging 4(1), 2018.
    """

    name: ClassVar[str] = "mefopt"
    title: ClassVar[str] = "MEFOpt"
    tasks: ClassVar[tuple[str, ...]] = ("exposure",)
    samples: ClassVar[None] = None
    min_side: ClassVar[int] = _SIDE
    working_bytes: ClassVar[int] = 50
    step: PositiveFloat = 150.0
    iterations: NonNegativeInt = 100

    def fuse(self, stack: Stack) -> Image:
        ascent = self.ascend(stack)
        planes, score = next(ascent)
        for taken in range(1, self.iterations + 1):
            previous, (planes, score) = score, next(ascent)
            if taken >= 2 and abs(score - previous) < _CONVERGED:
                break
        return from_planes(planes, stack.dtype)

    def ascend(self, stack: Stack) -> Iterator[tuple[Floats, float]]:
        """Yield the start and then each step, as C×H×W planes with their index, without end.

        Later steps overwrite the planes.
        """
        white = white_level(stack.dtype)
        # One gray plane gets the gradient of three equal channels at once.
        step = self.step * (white / 255) ** 2 * stack.shape[3] / 3
        target_of = partial(_Target, stack, mean_levels(stack))
        targets = thread_map(target_of, halo_tiles(stack.shape[1:3], halo=_SIDE))
        current = to_planes(Mertens().fuse(stack))
        unclipped, following, momentum = current.copy(), np.empty_like(current), 1.0

        def advance(target: _Target, inertia: float) -> float:
            core = np.s_[:, *target.tile.core]
            score, gradient = target.score_and_gradient(current)
            climbed = current[core] + step * gradient
            np.clip(climbed + inertia * (climbed - unclipped[core]), 0, white, out=following[core])
            unclipped[core] = climbed
            return score

        patches = (stack.shape[1] - _SIDE + 1) * (stack.shape[2] - _SIDE + 1)
        while True:
            last, momentum = momentum, (1 + (1 + 4 * momentum**2) ** 0.5) / 2
            scores = thread_map(partial(advance, inertia=(last - 1) / momentum), targets)
            yield current, sum(scores) / patches
            current, following = following, current


class _Target:
    """What each patch of a tile should be: the most varied source's, at a well-exposed mean."""

    def __init__(self, stack: Stack, image_means: Floats, tile: Tile) -> None:
        self.tile, self.white = tile, white_level(stack.dtype)
        self.sources = stack[:, *tile.window]
        moments = [patch_moments(to_planes(source), _SIDE) for source in self.sources]
        means, variances = np.stack(moments, axis=1)
        self.chosen = first_greatest(variances)
        self.in_use = np.unique(self.chosen)
        self.mean = np.take_along_axis(means, self.chosen[None], axis=0)[0]
        self.variance = variances.max(axis=0)
        exposed = exposedness(means / self.white, image_means, _LOCAL_SIGMA)
        self.ideal_mean = channel_dot(exposed, means) / exposed.sum(axis=0)

    def score_and_gradient(self, image: Floats) -> tuple[float, Floats]:
        """Sum SSIM over the tile's patches, and find the gradient of the sum over all patches."""
        planes = image[:, *self.tile.window]
        count = len(planes) * _SIDE**2
        sources = [(to_planes(self.sources[k]), self.chosen == k) for k in self.in_use]
        mean, variance = patch_moments(planes, _SIDE)
        products = (patch_sums(channel_dot(planes, source), _SIDE) * its for source, its in sources)
        covariance = sum(products) / count - mean * self.mean

        c1, c2 = (0.01 * self.white) ** 2, (0.03 * self.white) ** 2
        a1, b1 = 2 * mean * self.ideal_mean + c1, mean**2 + self.ideal_mean**2 + c1
        a2, b2 = 2 * covariance + c2, variance + self.variance + c2
        alpha = a1 / (b1 * b2)
        ssim = alpha * a2
        beta = ssim / b2
        gamma = (self.ideal_mean * a2 / b2 - mean * ssim) / b1 - alpha * self.mean + beta * mean

        gradient = spread(gamma, _SIDE) - planes * spread(beta, _SIDE)
        for source, its in sources:
            gradient += source * spread(alpha * its, _SIDE)
        inside = self.tile.inside
        return float(ssim[inside].sum()), gradient[:, *inside] * (2 / count)
