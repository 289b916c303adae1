"""MMF-Net: multi-focus fusion that repairs the defocus spread along boundaries."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from fusekit.fuser import FocusMapFuser, Stack
from fusekit.image.arrays import Image
from fusekit.image.color import luma
from fusekit.nn.fuser import TorchFuser
from fusekit.typing import FocusMap
from fusekit_learned.weights import OUR_LICENCE, shipped

if TYPE_CHECKING:
    from torch import Tensor

    from fusekit_learned.networks.mmfnet import Network


@dataclass(frozen=True, kw_only=True)
class MMFNet(FocusMapFuser, TorchFuser):
    """Blend by a guidance map and repair its boundary, with weights trained by this project.

    Parameters
    ----------
    weights
        A file from ``fusekit train mmfnet``. The authors released none.

    References
    ----------
    H. Ma, Q. Liao, J. Zhang, S. Liu, J.-H. Xue, "An α-matte boundary defocus model-based cascaded
    network for multi-focus image fusion", IEEE Transactions on Image Processing 29, 2020.
    """

    name: ClassVar[str] = "mmfnet"
    title: ClassVar[str] = "MMF-Net"
    retrained: ClassVar[bool] = True
    sources: ClassVar[Literal["any", "pair"]] = "pair"
    licence: ClassVar[str] = OUR_LICENCE
    working_bytes: ClassVar[int] = 40
    weights: Path | None = None

    def load_network(self) -> Network:
        from fusekit_learned.networks.mmfnet import load

        return load(self.weights or shipped(self.name))

    def infer(self, network: Network, stack: Tensor) -> Tensor:
        return network.forward_in_tiles(stack.expand(-1, 3, -1, -1).flatten(0, 1)[None])[0]

    def fuse_and_map(self, stack: Stack) -> tuple[Image, FocusMap]:
        planes = self.run_network(stack)
        fused, guidance = planes[..., :3], planes[..., 3]
        return fused if stack.shape[3] == 3 else luma(fused), (guidance < 0.5).view(np.uint8)
