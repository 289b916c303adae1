"""Exposure fusion with adaptive weights."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from fusekit.filters.blend import Weight, blend
from fusekit.filters.gaussian import gaussian
from fusekit.filters.tiles import Region, fill_by_tiles, tiles
from fusekit.fuser import Fuser, Stack, Task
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
    tasks: ClassVar[tuple[Task, ...]] = ("exposure",)
    samples: ClassVar[None] = None

    def fuse(self, stack: Stack) -> Image:
        sources, shape = darkest_first(stack), stack.shape[1:3]
        means, rarities = zip(*thread_map(_mean_and_rarities, sources), strict=True)
        sigmas = np.maximum(np.abs(1.5 * np.gradient(means)), 1e-6)

        def total_rarity(window: Region) -> Weight:
            lumas = (_studio_luma(source[window]) for source in sources)
            return sum(map(_look_up, rarities, lumas), np.float32(_FLOOR))

        total = fill_by_tiles(np.empty(shape, np.float32), total_rarity, halo=0)

        def weigh(index: int, out: Weight) -> None:
            def in_window(window: Region) -> Weight:
                luma = _studio_luma(sources[index][window])
                weight = _closeness(luma, 1 - means[index], float(sigmas[index]))
                weight *= _look_up(rarities[index], luma) / total[window]
                return gaussian(weight + _FLOOR, _BLUR_SIGMA, _BLUR_RADIUS)

            fill_by_tiles(out, in_window, _BLUR_RADIUS)

        return blend(sources, weigh, _LEVELS)


def _studio_luma(image: Image) -> NDArray[np.int32]:
    channels = np.moveaxis(convert(image, np.uint8), -1, 0)
    weights = (65481, 128553, 24966) if len(channels) == 3 else (219_000,)
    luma = np.full(image.shape[:2], 16 * _PARTS, np.int32)
    for channel, weight in zip(channels, weights, strict=True):
        luma += channel * np.int32(weight)
    return luma


def _mean_and_rarities(source: Image) -> tuple[float, Weight]:
    """Return the mean luma in 0..1, and the inverse of each level's frequency."""
    total, counts = 0, np.zeros(256)
    for tile in tiles(source.shape, halo=0):
        luma = _studio_luma(source[tile.core])
        total += int(luma.sum())
        counts += np.bincount(((luma + _PARTS // 2) // _PARTS).ravel(), minlength=256)
    pixels = int(counts.sum())
    return total / (pixels * _PARTS * 255), (1 / (counts / pixels + 2.0**-52)).astype(np.float32)


def _look_up(table: Weight, luma: NDArray[np.int32]) -> Weight:
    return table.take((luma + (_PARTS - 1)) // _PARTS)


def _closeness(luma: NDArray[np.int32], ideal: float, sigma: float) -> Weight:
    distance = (luma.astype(np.float32) / (255 * _PARTS) - ideal) / sigma
    # Beyond this the weight is far under its floor, and would turn into slow subnormal numbers.
    return np.exp(-0.5 * np.minimum(distance * distance, 90))
