"""Structural patch decomposition: a patch is a mean, plus a strength times a unit structure.

A patch lies wholly inside the image and is indexed by its top left corner. It is one vector over
all channels, so colour counts as structure. A gray patch stands for three equal channels.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fusekit.filters import channel_dot, from_planes, patch_sums, spread, to_planes
from fusekit.image.arrays import Image, white_level
from fusekit.typing import Floats
from fusekit_classic.exposure.brightness import exposedness

_STRIDE = 2
_FLOOR = 0.001
_LOCAL_SIGMA = 0.5
_NO_STRUCTURE = 1e-9  # A shorter mixture is rounding noise.


def patch_moments(planes: Floats, side: int) -> tuple[Floats, Floats]:
    """Return the mean and variance of each patch of C×H×W planes: exact for whole numbers."""
    count = len(planes) * side**2
    sums = patch_sums(planes.sum(axis=0), side)
    squares = patch_sums(channel_dot(planes, planes), side)
    return sums / count, np.maximum(count * squares - sums * sums, 0) / count**2


def patch_covariance(first: Floats, second: Floats, means: Floats, side: int) -> Floats:
    """Return the covariance of each pair of patches, given the product of their `means`."""
    return patch_sums(channel_dot(first, second), side) / (len(first) * side**2) - means


class Patches:
    """Every second patch of K images, and the last of each row and column.

    Attributes
    ----------
    means, strengths
        K maps over those patches, for samples in 0..1.
    grid
        Picks those patches from a map over all.
    """

    def __init__(self, images: Sequence[Image], side: int) -> None:
        self._planes, self._side = to_planes(np.stack(images)), side
        self._dtype, self._white = images[0].dtype, white_level(images[0].dtype)
        self._tops, self._lefts = (_corners(length - side) for length in images[0].shape[:2])
        self.grid = np.ix_(self._tops, self._lefts)
        moments = [[m[self.grid] for m in patch_moments(image, side)] for image in self._planes]
        means, variances = np.stack(moments, axis=1)
        self.means = means / self._white
        self.strengths = np.sqrt(3 * side**2 * variances) / self._white + _FLOOR

    def desired(self, image_means: Floats, trusted: Floats | float = 1) -> tuple[Floats, ...]:
        """Return the fused patches' mean and strength, and the factor of each image's structure."""
        exposed = trusted * exposedness(self.means, image_means, _LOCAL_SIGMA)
        strengths = trusted * self.strengths
        votes = np.square(strengths * strengths) + _FLOOR
        mean = (exposed * self.means).sum(axis=0) / exposed.sum(axis=0)
        return mean, strengths.max(axis=0), votes / (votes.sum(axis=0) * self.strengths)

    def synthesize(self, mean: Floats, strength: Floats, gains: Floats, shift: Floats) -> Image:
        """Average the patches ``mean + strength * r / |r|``, for ``r = shift + Σ gain * patch``."""
        from fusekit_classic.exposure._patch_kernels import mixture_norms

        norms, corners = np.empty_like(mean), (self._tops, self._lefts)
        mixture_norms(self._planes, self._side, *corners, gains / self._white, shift, norms)
        norms *= np.sqrt(3 / self._planes.shape[1])
        scale = np.divide(strength, norms, out=np.zeros_like(norms), where=norms > _NO_STRUCTURE)
        # The result is linear in the images, so the patches need never be built.
        fused = np.zeros_like(self._planes[0])
        for image, gain in zip(self._planes, gains, strict=True):
            fused += image * self._spread(scale * gain)
        fused += self._spread(self._white * (mean + scale * shift))
        fused /= self._spread(np.ones_like(mean))
        return from_planes(fused, self._dtype)

    def _spread(self, values: Floats) -> Floats:
        everywhere = np.zeros((self._tops[-1] + 1, self._lefts[-1] + 1))
        everywhere[self.grid] = values
        return spread(everywhere, self._side)


def _corners(last: int) -> NDArray[np.intp]:
    return np.append(np.arange(0, last, _STRIDE), last)
