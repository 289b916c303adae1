"""What U2Fusion, PMGI and DeepFuse share: fuse the luma, stretch it, and put the colour back."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from fusekit.filters import Region, fill_by_tiles, halo_tiles
from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.nn.fuser import TorchFuser
from fusekit.typing import Floats
from fusekit_learned.levels import round_softly

_RAMP = 0.002


@dataclass(frozen=True, kw_only=True)
class StretchingFuser(TorchFuser):
    """A network that fuses the luma of two 8-bit sources, and whose output is then stretched."""

    sources: ClassVar[Literal["any", "pair"]] = "pair"
    samples: ClassVar[type[np.uint8]] = np.uint8
    downloads: ClassVar[bool] = True

    @abstractmethod
    def luma(self, pair: Stack) -> Floats:
        """Return the network's input for a piece of the pair, as 2×H×W."""

    @abstractmethod
    def stretch(self, output: Floats) -> Floats:
        """Turn the network's whole output into luma in 0..255, the result for gray sources."""

    @abstractmethod
    def colorize(self, luma: Floats, pair: Stack) -> Image:
        """Join a piece of the fused luma with the chroma of that piece of an RGB pair."""

    def fuse(self, stack: Stack) -> Image:
        if all(map(_is_flat, stack)):  # The stretch would make a picture of the padding.
            return stack.mean(axis=0, dtype=np.float32) / 255
        lumas = np.empty((2, *stack.shape[1:3]), np.float32)
        for tile in halo_tiles(stack.shape[1:3], 0):
            lumas[:, *tile.core] = self.luma(stack[:, *tile.core])
        luma = self.stretch(self.run_network(lumas[..., None])[..., 0])
        if stack.shape[3] == 1:
            return luma / 255
        result = np.empty_like(stack[0])
        return fill_by_tiles(result, lambda part: self.colorize(luma[part], stack[:, *part]), 0)


def to_levels(plane: Floats, black: float, white: float, ramp: float = _RAMP) -> Floats:
    """Map two values to 0 and 255, and round. If they are equal, all becomes middle gray."""
    levels = np.full(plane.shape, 128, np.float32)
    if black == white:
        return levels
    scale = 255 / (float(white) - float(black))

    def rounded(part: Region) -> Floats:
        return round_softly((plane[part] - np.float64(black)) * scale, ramp).clip(0, 255)

    return fill_by_tiles(levels, rounded, 0)


def min_max(plane: Floats, ramp: float = _RAMP) -> Floats:
    return to_levels(plane, plane.min(), plane.max(), ramp)


def _is_flat(image: Image) -> bool:
    return bool((image[0] == image[0, 0]).all() and (image == image[0]).all())
