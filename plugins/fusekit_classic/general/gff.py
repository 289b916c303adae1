"""Image fusion with guided filtering."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fusekit.filters import (
    Region,
    Tile,
    box_mean,
    fill_by_tiles,
    first_greatest,
    from_planes,
    gaussian_blur,
    guided_filter,
    halo_tiles,
    laplacian_contrast,
    to_gray,
    to_planes,
)
from fusekit.fuser import Fuser, Stack
from fusekit.image.arrays import Image, convert
from fusekit.options import PositiveFloat, PositiveInt
from fusekit.threads import thread_map
from fusekit.typing import Floats

_SALIENCY_SIGMA = _SALIENCY_RADIUS = 5
_BASE_RADIUS = 15


@dataclass(frozen=True, kw_only=True)
class Gff(Fuser):
    """Blend a base and a detail layer, by maps of the most salient source that follow its edges.

    As in the authors' code, the guides are gray for colour sources too, and the weights are
    rounded to eight bits. Ties go to the first source, unless it is black all over.

    Parameters
    ----------
    base_radius, base_epsilon
        The guided filter that smooths the weights of the base layers.
    detail_radius, detail_epsilon
        The same for the detail layers.

    References
    ----------
    S. Li, X. Kang, J. Hu, "Image fusion with guided filtering", IEEE Transactions on Image
    Processing 22(7), 2013.
    """

    name: ClassVar[str] = "gff"
    title: ClassVar[str] = "GFF"
    tasks: ClassVar[tuple[str, ...]] = ("exposure", "focus", "infrared")
    samples: ClassVar[None] = None
    base_radius: PositiveInt = 45
    base_epsilon: PositiveFloat = 0.3
    detail_radius: PositiveInt = 7
    detail_epsilon: PositiveFloat = 1e-6

    def fuse(self, stack: Stack) -> Image:
        guides, winners = _guides_and_winners(stack)
        filters = (self.base_radius, self.base_epsilon), (self.detail_radius, self.detail_epsilon)

        def weights(index: int) -> list[Image]:
            guide, wins = convert(guides[index], np.float32), (winners == index).astype(np.float32)
            return [convert(guided_filter(guide, wins, *setting), np.uint8) for setting in filters]

        for_bases, for_details = zip(*thread_map(weights, range(len(stack))), strict=True)

        def fuse_window(window: Region) -> Image:
            shares = _shares(for_bases, window), _shares(for_details, window)
            return from_planes(_blend_layers(stack[:, *window], *shares), stack.dtype)

        return fill_by_tiles(np.empty_like(stack[0]), fuse_window, _BASE_RADIUS)


def _guides_and_winners(stack: Stack) -> tuple[Image, Image]:
    """Return the grays, in the sources' dtype as ``rgb2gray`` has them, and the most salient."""
    guides, winners = np.empty(stack.shape[:3], stack.dtype), np.empty(stack.shape[1:3], np.uint16)
    half = 0.5 if stack.dtype.kind == "u" else 0
    blacks = [source.max() == 0 for source in stack]

    def compare(tile: Tile) -> None:
        grays = np.array([to_gray(source[tile.window]) + half for source in stack], stack.dtype)
        guides[:, *tile.core] = grays[:, *tile.inside]
        merits = [_saliency(plane) - black for plane, black in zip(grays, blacks, strict=True)]
        winners[tile.core] = first_greatest(merits)[tile.inside]

    thread_map(compare, halo_tiles(winners.shape, halo=_SALIENCY_RADIUS + 1))
    return guides, winners


def _saliency(guide: Image) -> Floats:
    return gaussian_blur(
        laplacian_contrast(guide.astype(np.float32)), _SALIENCY_SIGMA, _SALIENCY_RADIUS
    )


def _shares(weights: Sequence[Image], window: Region) -> Floats:
    shares = np.stack([weight[window] for weight in weights], dtype=np.float32)
    shares += 255e-12
    shares /= shares.sum(axis=0)
    return shares


def _blend_layers(stack: Stack, base_shares: Floats, detail_shares: Floats) -> Floats:
    """Each layer's shares sum to 1, so only the differences from one source need blending."""
    first = to_planes(stack[0], np.float32)
    fused = first.copy()
    for index in range(1, len(stack)):
        for out, plane in zip(fused, to_planes(stack[index], np.float32) - first, strict=True):
            base = box_mean(plane, _BASE_RADIUS, "replicate")
            out += base_shares[index] * base + detail_shares[index] * (plane - base)
    return fused
