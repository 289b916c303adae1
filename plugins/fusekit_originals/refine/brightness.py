"""The `brightness` option: more or less light, by a curve that clips nothing."""

import numpy as np

from fusekit.simulate import to_light, to_srgb
from fusekit.typing import Floats


def brighten(levels: Floats, stops: float) -> Floats:
    """Multiply the light of sRGB levels in 0..1 by ``2**stops``.

    Highlights gain less, so that they approach white and keep their order.

    >>> (255 * brighten(np.array([0, 60, 240, 255]) / 255, stops=1)).round()
    array([  0.,  85., 251., 255.])
    """
    light, gain = to_light(levels.clip(0, 1)), 2.0**stops
    if stops > 0:
        light /= np.sqrt(1 + (gain**2 - 1) * light**2)
    return to_srgb(gain * light)
