"""U2Fusion: one densely connected network for every fusion task."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.typing import Floats
from fusekit_learned.levels import studio_chroma, studio_to_rgb, weigh_channels
from fusekit_learned.stretching import StretchingFuser, min_max, to_levels
from fusekit_learned.weights import NO_LICENCE, Release

if TYPE_CHECKING:
    from torch import Tensor

    from fusekit_learned.networks.u2fusion import Network

RELEASE = Release(
    "hanna-xu/U2Fusion",
    "0a5882140df67b3e0b588e1f2233e18cf944f1a4",
    "model/model.ckpt.data-00000-of-00001",
    "e50cada8d4ec92f2577ad5db5d212fba521dffb35d04e00a20364b43512c64c8",
)


@dataclass(frozen=True, kw_only=True)
class U2Fusion(StretchingFuser):
    """Fuse the luma with one dense network that was trained for several tasks.

    The order of the sources matters. As in the release, a colour result reads the full-range luma
    as studio range, which raises its contrast.

    Parameters
    ----------
    scaling
        The release divides the output by its maximum. Until November 2023 it stretched it from
        minimum to maximum, so older published scores probably rest on ``min_max``.

    References
    ----------
    H. Xu, J. Ma, J. Jiang, X. Guo, H. Ling, "U2Fusion: A unified unsupervised image fusion
    network", IEEE TPAMI 44(1), 2022.
    """

    name: ClassVar[str] = "u2fusion"
    title: ClassVar[str] = "U2Fusion"
    min_side: ClassVar[int] = 2
    licence: ClassVar[str] = NO_LICENCE
    working_bytes: ClassVar[int] = 15
    scaling: Literal["max", "min_max"] = "max"

    def load_network(self) -> Network:
        from fusekit_learned.networks.u2fusion import Network

        return Network(RELEASE.fetch())

    def luma(self, pair: Stack) -> Floats:
        is_gray = pair.shape[3] == 1
        return weigh_channels(pair, [1] if is_gray else [0.299, 0.587, 0.114]) / 255

    def infer(self, network: Network, stack: Tensor) -> Tensor:
        return network.forward_in_tiles(stack.transpose(0, 1))[0]

    def stretch(self, output: Floats) -> Floats:
        if self.scaling == "min_max":
            return min_max(output)
        return to_levels(output, 0, output.max())

    def colorize(self, luma: Floats, pair: Stack) -> Image:
        return studio_to_rgb(luma, studio_chroma(pair))
