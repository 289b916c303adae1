"""The method: two bands of detail over a quarter-size picture that is solved for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

from fusekit.filters import Tile, from_planes, halved_shape
from fusekit.fuser import Stack, StreamingFuser
from fusekit.image.arrays import Image, white_level
from fusekit.options import Between
from fusekit.threads import thread_map
from fusekit.typing import Floats
from fusekit_originals.refine.band import ADD_HALO, RESTORE_HALO, Band
from fusekit_originals.refine.brightness import brighten
from fusekit_originals.refine.color import Color
from fusekit_originals.refine.palette import gray_of
from fusekit_originals.refine.scales import halved_region, halved_tile
from fusekit_originals.refine.tiling import squares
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
    """All that is kept of the frames.

    The bands work on the samples' own scale. A tile passes through both, so that the half-size
    picture is never whole.
    """

    def __init__(self, like: Image) -> None:
        height, width, channels = self._shape = like.shape
        self._dtype, self._white = like.dtype, np.float32(white_level(like.dtype))
        full = channels, height, width
        half, quarter = halved_shape(full), halved_shape(halved_shape(full))
        self._full_band, self._half_band = Band(full), Band(half)
        self._tone, self._color = Tone(quarter[1:]), Color(quarter)

    def add(self, frame: Image) -> None:
        import cv2

        grays, variances = np.empty((2, *halved_shape(halved_shape(frame.shape[:2]))), np.float32)

        def add_tile(tile: Tile) -> None:
            half, _ = self._full_band.add(np.array(cv2.split(frame[tile.window]), np.float32), tile)
            quarter, variance = self._half_band.add(half, halved_tile(tile))
            core, _, inside = halved_tile(halved_tile(tile))
            planes = quarter[:, *inside] / self._white
            self._color.add(planes, core)
            grays[core], variances[core] = gray_of(planes), variance[inside] / self._white**2

        thread_map(add_tile, squares(frame.shape, 2 * ADD_HALO))
        self._tone.add(grays, variances)

    def picture(self, reach: float, brightness: float) -> Image:
        """Return the fused image. This uses the sums up."""
        quarter, image = self._quarter_picture(reach), np.empty(self._shape, self._dtype)

        def restore_tile(tile: Tile) -> None:
            window = halved_region(tile.window)
            half = self._half_band.restore(self._white * quarter[:, *halved_region(window)], window)
            planes = self._full_band.restore(half, tile.window)
            if brightness:
                planes = self._white * brighten(planes / self._white, brightness)
            image[tile.core] = from_planes(planes, self._dtype)[tile.inside]

        thread_map(restore_tile, squares(image.shape, 2 * RESTORE_HALO))
        return image

    def _quarter_picture(self, reach: float) -> Floats:
        palette = self._color.palette()
        del self._color  # Makes room for the solver.
        return palette.paint(self._tone.solve(reach, palette.ceiling()))
