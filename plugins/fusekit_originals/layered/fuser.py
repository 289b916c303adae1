"""The method as users see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from fusekit.fuser import Stack, StreamingMapFuser
from fusekit.image.arrays import Image
from fusekit.typing import FocusMap

_SHIPPED_WEIGHTS = Path(__file__).with_name("compact.safetensors")


@dataclass(frozen=True, kw_only=True)
class Layered(StreamingMapFuser):
    """Take what is sharp from each frame, and lift the veil that a blurred foreground spreads.

    It measures the blur between frames, and a small network decides how much of the detail that
    the blur does not explain belongs at each pixel. The order of the frames does not matter.

    Parameters
    ----------
    weights
        A file from ``fusekit train layered``, to use instead of the shipped one.
    """

    name: ClassVar[str] = "layered"
    title: ClassVar[str] = "Layered"
    samples: ClassVar[None] = None
    weights: Path | None = None

    def prepare(self) -> None:
        from fusekit_originals.layered.compiled import load_network

        load_network(self.weights or _SHIPPED_WEIGHTS)

    def fuse_frames_and_map(self, frames: Sequence[Image] | Stack) -> tuple[Image, FocusMap]:
        from fusekit_originals.layered.compiled import load_network
        from fusekit_originals.layered.stacking import fuse_stack

        return fuse_stack(load_network(self.weights or _SHIPPED_WEIGHTS), frames)
