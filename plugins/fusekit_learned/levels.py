"""The 8-bit colour steps that several releases share. All values are on the 0..255 scale."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from fusekit.filters.borders import Floats
from fusekit.filters.planes import from_planes, to_planes
from fusekit.filters.tiles import Region, fill_by_tiles
from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.image.color import fuse_chroma
from fusekit.nn.fuser import TorchFuser

_STUDIO = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]])
_FROM_STUDIO = np.array([[1.164, 0, 1.596], [1.164, -0.392, -0.813], [1.164, 2.017, 0]])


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
    def stretch(self, output: Floats) -> Image:
        """Turn the network's whole output into luma, which is the result for gray sources."""

    @abstractmethod
    def colorize(self, luma: Image, pair: Stack) -> Image:
        """Join a piece of the fused luma with the chroma of that piece of an RGB pair."""

    def fuse(self, stack: Stack) -> Image:
        if all(map(_is_flat, stack)):  # The stretch would make a picture of the padding.
            return stack.mean(axis=0, dtype=np.float32) / 255
        lumas = np.empty((2, *stack.shape[1:3]), np.float32)
        fill_by_tiles(np.moveaxis(lumas, 0, 2), lambda part: self._luma_last(stack, part), 0)
        luma = self.stretch(self.run_network(lumas[..., None])[..., 0])
        if stack.shape[3] == 1:
            return luma
        result = np.empty_like(stack[0])
        return fill_by_tiles(result, lambda part: self.colorize(luma[part], stack[:, *part]), 0)

    def _luma_last(self, stack: Stack, part: Region) -> Floats:
        return np.moveaxis(self.luma(stack[:, *part]), 0, 2)


def weigh_channels(images: Image, weights: ArrayLike) -> Floats:
    """Turn K×H×W×C into K×H×W by one row of weights, or into M×K×H×W by M rows."""
    return np.einsum("...c,kcyx->...kyx", np.asarray(weights), to_planes(images))


def round_half_up(values: Floats) -> Floats:
    return np.floor(values + 0.5)


def min_max(plane: Floats) -> Image:
    """Map the least value to 0 and the greatest to 255. A constant becomes middle gray."""
    low, high = np.float64(plane.min()), np.float64(plane.max())
    if low == high:
        return np.full(plane.shape, 128, np.uint8)
    return round_half_up((plane - low) * (255 / (high - low))).astype(np.uint8)


def studio_luma(stack: Stack) -> Floats:
    """Return the Y of MATLAB's ``rgb2ycbcr``, from 16 to 235. Gray counts as R = G = B."""
    colors = np.broadcast_to(stack, (*stack.shape[:3], 3))
    return round_half_up(16 + weigh_channels(colors, _STUDIO[0]) / 255)


def studio_chroma(stack: Stack) -> Floats:
    """Return the Cb and Cr of MATLAB's ``rgb2ycbcr``, centred on 0 and fused."""
    chromas = round_half_up(128 + weigh_channels(stack, _STUDIO[1:]) / 255) - 128
    return fuse_chroma(chromas.swapaxes(0, 1))


def to_rgb(matrix: ArrayLike, luma: Floats | Image, chroma: Floats) -> Image:
    return from_planes(
        np.einsum("cp,pyx->cyx", np.asarray(matrix), np.stack([luma, *chroma])), np.uint8
    )


def studio_to_rgb(luma: Image, chroma: Floats) -> Image:
    """Read luma as running from 16 to 235. A full-range one thereby gains contrast."""
    return to_rgb(_FROM_STUDIO, luma - 16.0, chroma)


def _is_flat(image: Image) -> bool:
    return bool((image[0] == image[0, 0]).all() and (image == image[0]).all())
