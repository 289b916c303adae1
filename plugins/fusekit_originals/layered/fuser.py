"""The method as users see it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from fusekit.fuser import Stack, StreamingMapFuser
from fusekit.image.arrays import Image
from fusekit.typing import FocusMap

Specimen = Literal["opaque", "glowing", "sectioned"]

_SHIPPED_WEIGHTS = Path(__file__).with_name("compact.safetensors")

log = logging.getLogger("fusekit.layered")


@dataclass(frozen=True, kw_only=True)
class Layered(StreamingMapFuser):
    """Take what is sharp from each frame, and lift the veil that a blurred foreground spreads.

    It measures the blur between frames, and a small network decides how much of the detail that
    the blur does not explain belongs at each pixel. The order of the frames does not matter.

    Parameters
    ----------
    weights
        A file from ``fusekit train layered``, to use instead of the shipped one.
    specimen
        ``opaque`` things hide each other. In a ``glowing`` one, as in wide-field fluorescence,
        every point of light keeps its height. A ``sectioned`` one, as a confocal microscope records
        it, gives its maximum projection. The default is told from the frames.
    """

    name: ClassVar[str] = "layered"
    title: ClassVar[str] = "Layered"
    samples: ClassVar[None] = None
    weights: Path | None = None
    specimen: Specimen | None = None

    def prepare(self) -> None:
        from fusekit_originals.layered.compiled import load_network

        load_network(self.weights or _SHIPPED_WEIGHTS)

    def fuse_frames_and_map(self, frames: Sequence[Image] | Stack) -> tuple[Image, FocusMap]:
        from fusekit_originals.layered.compiled import load_network
        from fusekit_originals.layered.emission import projection, with_all_peaks
        from fusekit_originals.layered.stacking import fuse_stack
        from fusekit_originals.layered.survey import survey

        found = survey(frames)
        specimen = self.specimen or found.specimen
        if specimen == "sectioned":
            log.info("The frames are optical sections, so each pixel keeps its brightest sample.")
            return projection(frames)
        image, focus_map = fuse_stack(load_network(self.weights or _SHIPPED_WEIGHTS), frames, found)
        if specimen == "glowing":
            log.info("The specimen glows, so every point of light keeps its height.")
            image = with_all_peaks(image, frames)
        return image, focus_map
