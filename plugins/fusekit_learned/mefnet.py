"""MEFNet: weight maps from a network at low resolution, enlarged by a guided filter."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from fusekit.errors import InputError
from fusekit.filters import box_mean
from fusekit.fuser import Stack
from fusekit.image.arrays import Image, convert, size_text
from fusekit.image.color import colorize, luma
from fusekit.nn.fuser import TorchFuser
from fusekit.typing import Floats
from fusekit_learned.weights import NO_LICENCE, Release

if TYPE_CHECKING:
    from torch import Tensor

    from fusekit_learned.networks.mefnet import Network

RELEASE = Release(
    "makedede/MEFNet",
    "d2b87b425e425e497bc02e582ca3a15100c45023",
    "checkpoint/MEFNet_release.pt",
    "8d524b43086cff513c36ae34814669ea4d1cbee4014d394b1a921b5114360b1b",
)
_LOW_SIDE = 128
_MOST_ASPECT = 256  # The low-resolution copy then has four megapixels.
_RADIUS, _EPSILON = 1, 1e-4
_LEAST_WEIGHT = 1e-8


@dataclass(frozen=True, kw_only=True)
class MEFNet(TorchFuser):
    """Weigh the exposures by maps that a network predicts at low resolution.

    The release shrinks an image whose sides both exceed 2048 pixels. Here it keeps its size.

    References
    ----------
    K. Ma, Z. Duanmu, H. Zhu, Y. Fang, Z. Wang, "Deep guided learning for fast multi-exposure image
    fusion", IEEE Transactions on Image Processing 29, 2020.
    """

    name: ClassVar[str] = "mefnet"
    title: ClassVar[str] = "MEF-Net"
    tasks: ClassVar[tuple[str, ...]] = ("exposure",)
    samples: ClassVar[None] = None
    licence: ClassVar[str] = NO_LICENCE
    downloads: ClassVar[bool] = True

    def load_network(self) -> Network:
        from fusekit_learned.networks.mefnet import Network

        return Network(RELEASE.fetch())

    def infer(self, network: Network, stack: Tensor) -> Tensor:
        return network(stack)[0]

    def fuse(self, stack: Stack) -> Image:
        weighted, total = np.zeros((2, *stack.shape[1:3]), np.float32)
        for source in stack:
            small, full = luma(_shrink(source)), luma(source)
            small_weight = self.run_network(small[None, ..., None])[..., 0]
            weight = np.abs(_guided_enlargement(small_weight, small, full)) + _LEAST_WEIGHT
            total += weight
            weighted += weight * full
        fused = np.divide(weighted, total, out=weighted)
        return fused if stack.shape[3] == 1 else colorize(fused, list(stack), stack.dtype)


def _shrink(source: Image) -> Image:
    """Resize with Pillow, in 8 bits, as the release does. Smaller images are enlarged."""
    from PIL import Image as Pillow

    short, long = sorted(source.shape[:2])
    if long > _MOST_ASPECT * short:
        raise InputError(
            f"mefnet takes images up to {_MOST_ASPECT} times as long as they are wide, "
            f"but these are {size_text(source)}. Cut them into shorter pieces."
        )
    height, width = (_LOW_SIDE * side // short for side in source.shape[:2])
    picture = Pillow.fromarray(
        convert(source if source.shape[2] == 3 else source[..., 0], np.uint8)
    )
    return np.asarray(picture.resize((width, height), Pillow.Resampling.BILINEAR))


def _guided_enlargement(plane: Floats, guide: Floats, large_guide: Floats) -> Floats:
    """Fit the plane to the guide by a line around each pixel, and interpolate those lines.

    Unlike the guided filter, this does not average the lines of neighbouring pixels.
    """
    import cv2

    plane, guide = plane.astype(np.float64), guide.astype(np.float64)
    mean, guide_mean = box_mean(plane, _RADIUS), box_mean(guide, _RADIUS)
    covariance = box_mean(guide * plane, _RADIUS) - guide_mean * mean
    slope = covariance / (box_mean(guide**2, _RADIUS) - guide_mean**2 + _EPSILON)
    large_slope, large_offset = (
        cv2.resize(term.astype(np.float32), large_guide.shape[::-1], interpolation=cv2.INTER_LINEAR)
        for term in (slope, mean - slope * guide_mean)
    )
    return large_slope * large_guide + large_offset
