"""Show a stack to the network at the scale and contrast that it was trained on."""

from typing import NamedTuple

import numpy as np

from fusekit.filters import unit_gray
from fusekit.image.arrays import Image
from fusekit.simulate import to_light
from fusekit.typing import Plane
from fusekit_originals.layered.cells import resized
from fusekit_originals.layered.compiled import LEAST_SIDE
from fusekit_originals.layered.defocus import typical_radius

_GLANCE = 512  # The longer side at which a stack's blur is measured.
_LEAST_SHRINK, _MOST_SCALE = 3, 4
_WIDEST_BLUR = 30  # Beyond this, even a small frame is halved.
# At the network's scale: a frame's side, and the blur from end to end and from frame to frame.
_LEAST_FRAME, _LEAST_SPAN, _LEAST_STEP = 384, 8, 1
_LEAST_RANGE, _MOST_GAIN, _HIGHEST_BLACK = 0.5, 200, 0.3


class View(NamedTuple):
    """Frames are made `scale` times smaller, multiplied by `gain` and raised by `offset`."""

    scale: int
    gain: float
    offset: float

    @classmethod
    def of(cls, first: Image, last: Image, count: int, low: float, high: float) -> "View":
        """Take the two ends of a stack of `count` frames, and the range of all its grays."""
        gain = max(_LEAST_RANGE / max(high - low, _LEAST_RANGE / _MOST_GAIN), 1)
        view = cls(1, gain, min(_HIGHEST_BLACK - gain * low, 0) if gain > 1 else 0)
        shortest, longest = sorted(first.shape[:2])
        if shortest < 2 * LEAST_SIDE:
            return view
        step = min(max(longest / _GLANCE, _LEAST_SHRINK), shortest / LEAST_SIDE)
        shape = tuple(round(side / step) for side in first.shape[:2])
        grays = (view.stretched(unit_gray(resized(frame, shape))) for frame in (first, last))
        span = step * typical_radius(*(to_light(gray.clip(0)) for gray in grays))
        room = max(shortest // _LEAST_FRAME, 2 if span > _WIDEST_BLUR else 1)
        limit = min(room, _MOST_SCALE, span / _LEAST_SPAN, span / (count - 1) / _LEAST_STEP)
        return view._replace(scale=1 << int(np.log2(max(limit, 1))))

    def stretched(self, image: Plane) -> Plane:
        return image if self.gain == 1 else np.add(image * self.gain, self.offset)

    def restored(self, image: Plane) -> Plane:
        return image if self.gain == 1 else np.divide(image - self.offset, self.gain)
