"""IFCNN: a general fusion network, in the authors' settings for focus and for exposure."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np

from fusekit.filters import Region, fill_by_tiles, to_planes
from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.image.color import fuse_chroma
from fusekit.nn.fuser import TorchFuser
from fusekit.spans import bands, spans
from fusekit.typing import Floats
from fusekit_learned.levels import to_rgb
from fusekit_learned.weights import NO_LICENCE, Release

if TYPE_CHECKING:
    from torch import Tensor

    from fusekit_learned.networks.ifcnn import Network

_ORIGIN = "uzeful/IFCNN", "8fe59c2b1553e52acc793986208ca479d134a8da"
MAX_RELEASE = Release(
    *_ORIGIN,
    "Code/snapshots/IFCNN-MAX.pth",
    "6022b44c88a2f0367ba9b08fcdf0d663745d9a966fca0ee1f41867797b6ff53f",
)
MEAN_RELEASE = Release(
    *_ORIGIN,
    "Code/snapshots/IFCNN-MEAN.pth",
    "fd2ee9361f1d428fc9749e28e8a2c5c5ef6ce6528ab6f5ad8ef5def42e7ffa4b",
)
_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_TO_RGB = [[1, 0, 1.403], [1, -0.344, -0.714], [1, 1.773, 0]]
_STUDIO_RANGE = (16 + 219 * np.arange(256) // 255).astype(np.uint8)
_TIE = 0.001  # In levels: three times the largest error of the network in float32.
_TIES_AT_ONCE = 1024


@dataclass(frozen=True, kw_only=True)
class _IFCNN(TorchFuser):
    licence: ClassVar[str] = NO_LICENCE
    downloads: ClassVar[bool] = True

    def infer(self, network: Network, stack: Tensor) -> Tensor:
        return network.forward_in_tiles(stack[None])[0]

    def fuse(self, stack: Stack) -> Image:
        """The network always answers in RGB. The authors round that down, and then make it gray."""
        fused = self.run_network(stack)
        if stack.dtype == np.uint8:
            fused = _rounded_down(fused)
        return fused if stack.shape[3] == 3 else _gray(fused)


@dataclass(frozen=True, kw_only=True)
class IFCNNMax(_IFCNN):
    """Decode the largest of the sources' features.

    References
    ----------
    Y. Zhang, Y. Liu, P. Sun, H. Yan, X. Zhao, L. Zhang, "IFCNN: A general image fusion framework
    based on convolutional neural network", Information Fusion 54, 2020.
    """

    name: ClassVar[str] = "ifcnn_max"
    title: ClassVar[str] = "IFCNN-max"
    tasks: ClassVar[tuple[str, ...]] = ("focus", "infrared")
    samples: ClassVar[None] = None

    def load_network(self) -> Network:
        from fusekit_learned.networks.ifcnn import Network

        return Network(MAX_RELEASE.fetch(), "max", _IMAGENET_MEAN, _IMAGENET_DEVIATION)


@dataclass(frozen=True, kw_only=True)
class IFCNNMean(_IFCNN):
    """Decode the mean of the sources' luma features, and enhance the contrast.

    The paper is that of `IFCNNMax`.

    Parameters
    ----------
    enhance
        Squeeze the luma into 16..235 and apply CLAHE, as the authors' exposure script does. The
        IFCNN scores in the TransMEF paper are without this.
    """

    name: ClassVar[str] = "ifcnn_mean"
    title: ClassVar[str] = "IFCNN-mean"
    tasks: ClassVar[tuple[str, ...]] = ("exposure",)
    samples: ClassVar[type[np.uint8]] = np.uint8
    min_side: ClassVar[int] = 16  # CLAHE turns its 8×8 tiles white if they are single pixels.
    enhance: bool = True

    def load_network(self) -> Network:
        from fusekit_learned.networks.ifcnn import Network

        return Network(MEAN_RELEASE.fetch(), "mean", (0, 0, 0), (1, 1, 1))

    def fuse(self, stack: Stack) -> Image:
        if stack.shape[3] == 1:
            return self._fuse_luma(stack)
        ycbcr = np.stack([_pillow_ycbcr(source) for source in stack])
        luma = self._fuse_luma(ycbcr[..., :1])

        def colorize(part: Region) -> Image:
            chromas: Floats = to_planes(ycbcr[:, *part, 1:]) - 128
            return to_rgb(_TO_RGB, luma[part], np.floor(fuse_chroma(chromas)))

        return fill_by_tiles(np.empty_like(stack[0]), colorize, 0)

    def _fuse_luma(self, lumas: Stack) -> Image:
        import cv2

        if not self.enhance:
            return super().fuse(lumas)
        luma = self._exact_luma(lumas)
        return cv2.createCLAHE(clipLimit=2, tileGridSize=(8, 8)).apply(_STUDIO_RANGE[luma])

    def _exact_luma(self, lumas: Stack) -> Image:
        """Settle each rounding's ties in float64: CLAHE makes several levels of a wrong one."""
        fused, network = self.run_network(lumas), cast("Network", self.network())
        luma, upper = (_gray(_rounded_down(fused, nudge)) for nudge in (-_TIE, _TIE))
        rows, columns = np.nonzero(luma != upper)
        for ties in spans(len(rows), _TIES_AT_ONCE):
            exact = network.exact_pixels(lumas[..., 0], rows[ties], columns[ties])
            luma[rows[ties], columns[ties]] = _gray(_rounded_down(exact[None]))[0]
        return luma


def _rounded_down(fused: Floats, nudge: float = 0) -> Image:
    levels = np.empty(fused.shape, np.uint8)
    for rows in bands(fused.shape):
        levels[rows] = (fused[rows] * 255 + nudge).clip(0, 255)
    return levels


def _gray(image: Image) -> Image:
    import cv2

    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def _pillow_ycbcr(image: Image) -> Image:
    """Pillow rounds in a way of its own, which the authors' results have."""
    from PIL import Image as Pillow

    return np.asarray(Pillow.fromarray(image).convert("YCbCr"))
