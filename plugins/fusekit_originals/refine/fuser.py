"""The method: two bands of detail over a quarter-size picture that is solved for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Annotated, ClassVar

import numpy as np

from fusekit.filters import from_planes, halved_shape
from fusekit.fuser import Stack, StreamingFuser
from fusekit.image.arrays import Image, white_level
from fusekit.options import Between
from fusekit.threads import thread_map
from fusekit.typing import Floats
from fusekit_originals.refine.band import Band
from fusekit_originals.refine.brightness import brighten
from fusekit_originals.refine.color import Color
from fusekit_originals.refine.tone import Tone


@dataclass(frozen=True, kw_only=True)
class Refine(StreamingFuser):
    """Solve for the picture that has the strongest structure of any exposure, without halos.

    It minimises a quadratic stand-in for 1 − MEF-SSIM, so that metric is no neutral judge of it.
    Colour comes from the frames in which no channel is clipped. Each frame is read once.

    Parameters
    ----------
    brightness
        Stops of light to add: 1 doubles it, and -1 halves it. Highlights roll off and do not clip.
    reach
        How far a bright window may darken the wall around it, as a share of the picture's size.
        Lower it for a flatter picture with darker skies, at the price of halos.
    """

    name: ClassVar[str] = "refine"
    title: ClassVar[str] = "Refine"
    tasks: ClassVar[tuple[str, ...]] = ("exposure",)
    samples: ClassVar[None] = None
    brightness: Annotated[float, Between(-4, 4)] = 0.0
    reach: Annotated[float, Between(0.01, 10)] = 1.0

    def fuse_frames(self, frames: Sequence[Image] | Stack) -> Image:
        sums = _Sums(frames[0])
        for frame in frames:
            sums.add(frame)
        return sums.picture(self.reach, self.brightness)


class _Sums:
    """All that is kept of the frames. The bands work on the samples' own scale."""

    def __init__(self, like: Image) -> None:
        height, width, channels = self._shape = like.shape
        self._dtype, self._white = like.dtype, np.float32(white_level(like.dtype))
        full = channels, height, width
        half, quarter = halved_shape(full), halved_shape(halved_shape(full))
        self._half, self._quarter = np.empty(half, np.float32), np.empty(quarter, np.float32)
        self._full_band, self._half_band = Band(full), Band(half)
        self._tone, self._color = Tone(quarter[1:]), Color(quarter)

    def add(self, frame: Image) -> None:
        quarter, variance = self._quarter, np.empty_like(self._quarter[0])
        self._full_band.add(np.moveaxis(frame, -1, 0), self._half)
        self._half_band.add(self._half, quarter, variance)
        quarter /= self._white
        variance /= self._white**2
        jobs = partial(self._tone.add, quarter, variance), partial(self._color.add, quarter)
        thread_map(call, jobs)

    def picture(self, reach: float, brightness: float) -> Image:
        """Return the fused image. This uses the sums up."""
        palette = self._color.palette()
        gray = self._tone.solve(reach, palette.ceiling())
        np.multiply(palette.paint(gray), self._white, out=self._quarter)
        self._half_band.restore(self._quarter, np.moveaxis(self._half, 0, -1), _as_pixels)
        del palette, gray, self._tone, self._color, self._half_band  # Makes room for the result.

        def to_pixels(planes: Floats) -> Image:
            if brightness:
                planes = self._white * brighten(planes / self._white, brightness)
            return from_planes(planes, self._dtype)

        return self._full_band.restore(self._half, np.empty(self._shape, self._dtype), to_pixels)


_as_pixels = partial(np.moveaxis, source=0, destination=-1)
