"""MEFNet: weight maps from a network at low resolution, enlarged by a guided filter."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from fusekit.errors import InputError
from fusekit.fuser import Stack
from fusekit.image.arrays import Image, size_text
from fusekit.image.color import luma
from fusekit.nn.fuser import TorchFuser
from fusekit_learned.guided_weights import LOW_SIDE, blend_by_lines, fit_lines, resized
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
_MOST_ASPECT = 256  # The low-resolution copy then has four megapixels.
_RADIUS, _EPSILON = 1, 1e-4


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
        short, long = sorted(stack.shape[1:3])
        if long > _MOST_ASPECT * short:  # Smaller images are enlarged.
            raise InputError(
                f"mefnet takes images up to {_MOST_ASPECT} times as long as they are wide, "
                f"but these are {size_text(stack[0])}. Cut them into shorter pieces."
            )
        lines = []
        for source in stack:
            small = luma(resized(source, LOW_SIDE))
            weight = self.run_network(small[None, ..., None])[..., 0]
            lines.append(fit_lines(weight, small, _RADIUS, _EPSILON))
        return blend_by_lines(stack, lines)
