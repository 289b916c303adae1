"""Exposure fusion with adaptive weights."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fusekit.filters import Region, fill_by_tiles, gaussian_blur, halo_tiles, pyramid_blend
from fusekit.filters.blend import Weight
from fusekit.fuser import Fuser, Stack
from fusekit.image.arrays import Image, convert
from fusekit.threads import thread_map
from fusekit_classic.exposure.brightness import darkest_first

_LEVELS = 7
_BLUR_SIGMA, _BLUR_RADIUS = 5, 10
_FLOOR = 1e-12
# Studio-range luma is kept as a whole number of these parts of a level, so that it rounds exactly.
_PARTS = 255_000


@dataclass(frozen=True, kw_only=True)
class Mefaw(Fuser):
    """Blend pyramids by relative brightness and by the rarity of each level.

    Dark sources give the bright areas and bright sources the dark ones. As in the authors' code,
    the histogram counts rounded levels but is read at levels rounded up, so a pixel can find an
    empty bin and take all the weight.

    References
    ----------
    S. Lee, J. S. Park, N. I. Cho, "A multi-exposure image fusion based on the adaptive weights
    reflecting the relative pixel intensity and global gradient", ICIP, 2018.
    """

    name: ClassVar[str] = "mefaw"
    title: ClassVar[str] = "MEFAW"
    tasks: ClassVar[tuple[str, ...]] = ("exposure",)
    samples: ClassVar[None] = None

    def fuse(self, stack: Stack) -> Image:
        sources = darkest_first(stack)
        surveys = thread_map(_survey, sources)
        sigmas = np.maximum(np.abs(1.5 * np.gradient([s.mean for s in surveys])), 1e-6).tolist()
        total_rarity = np.full(stack.shape[1:3], _FLOOR, np.float32)
        for survey in surveys:
            total_rarity += survey.rarity(np.s_[:, :])

        def weight(index: int, window: Region) -> Weight:
            survey, luma = surveys[index], _studio_luma(sources[index][window])
            rough = _closeness(luma, 1 - survey.mean, sigmas[index])
            rough *= survey.rarity(window) / total_rarity[window]
            return gaussian_blur(rough + _FLOOR, _BLUR_SIGMA, _BLUR_RADIUS)

        return pyramid_blend(
            sources, lambda k, out: fill_by_tiles(out, partial(weight, k), _BLUR_RADIUS), _LEVELS
        )


class _Survey(NamedTuple):
    """A source's mean luma in 0..1, its levels rounded up, and the inverse of its histogram."""

    mean: float
    levels: Image
    rarities: Weight

    def rarity(self, window: Region) -> Weight:
        import cv2

        return cv2.LUT(self.levels[window], self.rarities)


def _survey(source: Image) -> _Survey:
    total, counts, levels = 0, np.zeros(256), np.empty(source.shape[:2], np.uint8)
    for tile in halo_tiles(source.shape, halo=0):
        luma = _studio_luma(source[tile.core])
        total += int(luma.sum())
        counts += np.bincount(((luma + _PARTS // 2) // _PARTS).ravel(), minlength=256)
        levels[tile.core] = (luma + (_PARTS - 1)) // _PARTS
    rarities = 1 / (counts / levels.size + 2.0**-52)
    return _Survey(total / (levels.size * _PARTS * 255), levels, rarities.astype(np.float32))


def _studio_luma(image: Image) -> NDArray[np.int32]:
    channels = np.moveaxis(convert(image, np.uint8), -1, 0)
    weights = (65481, 128553, 24966) if len(channels) == 3 else (219_000,)
    luma = np.full(image.shape[:2], 16 * _PARTS, np.int32)
    for channel, weight in zip(channels, weights, strict=True):
        luma += channel * np.int32(weight)
    return luma


def _closeness(luma: NDArray[np.int32], ideal: float, sigma: float) -> Weight:
    distance = (luma.astype(np.float32) / (255 * _PARTS) - ideal) / sigma
    # Beyond this the weight is far under its floor, and would turn into slow subnormal numbers.
    return np.exp(-0.5 * np.minimum(distance * distance, 90))
