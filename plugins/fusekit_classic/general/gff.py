"""Image fusion with guided filtering."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fusekit.filters.borders import Floats
from fusekit.filters.box import box_mean
from fusekit.filters.contrast import contrast
from fusekit.filters.gaussian import gaussian
from fusekit.filters.gray import gray
from fusekit.filters.guided import guided_filter
from fusekit.filters.planes import first_greatest, from_planes, to_planes
from fusekit.filters.tiles import Region, fill_by_tiles
from fusekit.fuser import Fuser, Stack
from fusekit.image.arrays import Image, convert, white_level
from fusekit.options import PositiveFloat, PositiveInt
from fusekit.threads import thread_map

_SALIENCY_SIGMA = _SALIENCY_RADIUS = 5
_BASE_RADIUS = 15


@dataclass(frozen=True, kw_only=True)
class Gff(Fuser):
    """Blend a base and a detail layer, by maps of the most salient source that follow its edges.

    As in the authors' code, the guides are gray for colour sources too, and the weights are
    rounded to eight bits.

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
    samples: ClassVar[None] = None
    base_radius: PositiveInt = 45
    base_epsilon: PositiveFloat = 0.3
    detail_radius: PositiveInt = 7
    detail_epsilon: PositiveFloat = 1e-6

    def fuse(self, stack: Stack) -> Image:
        shape, white = stack.shape[1:3], white_level(stack.dtype)
        guides = [_gray_like(source) for source in stack]

        def most_salient(window: Region) -> NDArray[np.uint16]:
            return first_greatest([_saliency(guide[window]) for guide in guides])

        winners = fill_by_tiles(np.empty(shape, np.uint16), most_salient, _SALIENCY_RADIUS + 1)

        def weights(radius: int, epsilon: float) -> list[Image]:
            def of_source(index: int) -> Image:
                guide, wins = (
                    guides[index].astype(np.float32),
                    (winners == index).astype(np.float32),
                )
                return convert(guided_filter(guide, wins, radius, epsilon * white**2), np.uint8)

            return thread_map(of_source, range(len(stack)))

        for_bases = weights(self.base_radius, self.base_epsilon)
        for_details = weights(self.detail_radius, self.detail_epsilon)

        def blend_layers(window: Region) -> Image:
            fused = np.zeros_like(to_planes(stack[0][window], np.float32))
            shares = _shares(for_bases, window), _shares(for_details, window)
            for source, base_share, detail_share in zip(stack, *shares, strict=True):
                for out, plane in zip(fused, to_planes(source[window], np.float32), strict=True):
                    base = box_mean(plane, _BASE_RADIUS, "replicate")
                    out += base_share * base + detail_share * (plane - base)
            return from_planes(fused, stack.dtype)

        return fill_by_tiles(np.empty_like(stack[0]), blend_layers, _BASE_RADIUS)


def _gray_like(source: Image) -> NDArray[Any]:
    """Return the gray in the source's own dtype, as ``rgb2gray`` does."""

    def in_window(window: Region) -> Floats:
        return gray(source[window]) + (0.5 if source.dtype.kind == "u" else 0)

    return fill_by_tiles(np.empty(source.shape[:2], source.dtype), in_window, halo=0)


def _saliency(guide: Image) -> Floats:
    return gaussian(contrast(guide.astype(np.float32)), _SALIENCY_SIGMA, _SALIENCY_RADIUS)


def _shares(weights: list[Image], window: Region) -> Floats:
    shares = np.stack([weight[window] for weight in weights], dtype=np.float32)
    shares += 255e-12
    shares /= shares.sum(axis=0)
    return shares
