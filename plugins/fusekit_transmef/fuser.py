"""TransMEF as a fusion method."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from fusekit.errors import InputError
from fusekit.fuser import Task
from fusekit.nn.fuser import TorchFuser

if TYPE_CHECKING:
    from torch import Tensor

    from fusekit_transmef.network import Network

SHIPPED_WEIGHTS = Path(__file__).with_name("compact.safetensors")


@dataclass(frozen=True, kw_only=True)
class TransMEF(TorchFuser):
    """Decode the mean of the sources' transformer and CNN features.

    Parameters
    ----------
    weights
        A file from ``fusekit train transmef``, or the authors' checkpoint. The default is a
        compact network that this project trained.
    stretch
        Map the darkest luma of the result to black and the brightest to white, as the authors'
        release does. The published scores include this step.

    References
    ----------
    L. Qu, S. Liu, M. Wang, Z. Song, "TransMEF: A transformer-based multi-exposure image fusion
    framework using self-supervised multi-task learning", AAAI 2022.
    """

    name: ClassVar[str] = "transmef"
    tasks: ClassVar[tuple[Task, ...]] = ("exposure",)
    luma_only: ClassVar[bool] = True
    weights: Path | None = None
    stretch: bool = True

    def load_network(self) -> Network:
        from fusekit_transmef.checkpoints import load_network

        return load_network(self.weights or SHIPPED_WEIGHTS)

    def infer(self, network: Network, stack: Tensor) -> Tensor:
        return self._fuse_planes(network, stack.transpose(0, 1))[0]

    def fuse_batch(self, stacks: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Fuse many gray scenes of one size at once, which keeps a GPU busy: N×K×H×W to N×H×W."""
        from fusekit.nn.device import as_tensor, inference, resolve_device

        if stacks.ndim != 4 or stacks.dtype != np.uint8 or not stacks.size:
            raise InputError(f"A batch is N×K×H×W uint8, not {stacks.shape} {stacks.dtype}.")
        network, device = cast("Network", self.network()), resolve_device(self.device)
        with inference(device, self.precision):
            fused = self._fuse_planes(
                network, as_tensor(np.ascontiguousarray(stacks), device) / 255
            )
            return fused[:, 0].mul_(255).add_(0.5).clamp_(0, 255).byte().cpu().numpy()

    def _fuse_planes(self, network: Network, stacks: Tensor) -> Tensor:
        fused = network.fuse(stacks).float()
        if self.stretch:
            fused -= fused.amin(dim=(2, 3), keepdim=True)
            fused /= fused.amax(dim=(2, 3), keepdim=True).clamp_min(1e-12)
        # Of flat sources, the stretch would make a picture out of the network's noise.
        corners = stacks[..., :1, :1]
        varies = (stacks != corners).flatten(1).any(dim=1).view(-1, 1, 1, 1)
        return fused.where(varies, corners.mean(dim=1, keepdim=True))
