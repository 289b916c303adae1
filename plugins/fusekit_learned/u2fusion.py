"""U2Fusion: one densely connected network for every fusion task."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.typing import Floats
from fusekit_learned.levels import studio_chroma, studio_to_rgb
from fusekit_learned.luma_fuser import GeneralFuser
from fusekit_learned.stretching import min_max, to_levels
from fusekit_learned.weights import NO_LICENCE, Release

if TYPE_CHECKING:
    from fusekit_learned.networks.u2fusion import Network

RELEASE = Release(
    "hanna-xu/U2Fusion",
    "0a5882140df67b3e0b588e1f2233e18cf944f1a4",
    "model/model.ckpt.data-00000-of-00001",
    "e50cada8d4ec92f2577ad5db5d212fba521dffb35d04e00a20364b43512c64c8",
)


@dataclass(frozen=True, kw_only=True)
class U2Fusion(GeneralFuser):
    """Fuse the luma with one dense network that was trained for several tasks.

    The order of the sources matters. As in the release, a colour result reads the full-range luma
    as studio range, which raises its contrast.

    Parameters
    ----------
    task
        Picks the order of the sources and the colour rule. One file of weights serves all tasks.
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
    sorts_exposures: ClassVar[bool] = False
    scaling: Literal["max", "min_max"] = "max"

    def load_network(self) -> Network:
        from fusekit_learned.networks.u2fusion import Network

        return Network(RELEASE.fetch())

    def inputs(self, pair: Stack) -> list[Image]:
        """The authors' script feeds the visible first."""
        return super().inputs(pair)[:: -1 if self.task == "infrared" else 1]

    def levels(self, output: Floats) -> Floats:
        if self.scaling == "min_max":
            return min_max(output)
        return to_levels(output, 0, output.max())

    def colorize(self, luma: Floats, colors: Stack) -> Image:
        return studio_to_rgb(luma, studio_chroma(colors))
