"""Stretch a network's output over the 256 levels, as most releases do before they save it."""

import numpy as np

from fusekit.filters import Region, fill_by_tiles
from fusekit.typing import Floats
from fusekit_learned.levels import round_softly

_RAMP = 0.002
UNROUNDED = 0.5
"""A ramp that spans the whole step from one level to the next."""


def to_levels(plane: Floats, black: float, white: float, ramp: float = _RAMP) -> Floats:
    """Map two values to 0 and 255, and round. If they are equal, all becomes middle gray."""
    levels = np.full(plane.shape, 128, np.float32)
    if black == white:
        return levels
    scale = 255 / (float(white) - float(black))

    def rounded(part: Region) -> Floats:
        return round_softly((plane[part] - np.float64(black)) * scale, ramp).clip(0, 255)

    return fill_by_tiles(levels, rounded, 0)


def min_max(plane: Floats, ramp: float = _RAMP) -> Floats:
    return to_levels(plane, plane.min(), plane.max(), ramp)
