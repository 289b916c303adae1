"""TransMEF as a fusion method."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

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
        mean = stack.mean(dim=0)
        if (stack == stack[..., :1, :1]).all():  # The stretch would make a picture out of noise.
            return mean
        fused = network.fuse(stack.transpose(0, 1))[0].float()
        if self.stretch:
            low, high = fused.aminmax()
            fused.sub_(low).div_((high - low).clamp_min(1e-12))
        return fused
