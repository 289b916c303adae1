"""Colours brought to any brightness, as a camera would show them."""

from typing import NamedTuple

import numpy as np

from fusekit.filters import GRAY_WEIGHTS, Tile
from fusekit.threads import thread_map
from fusekit.typing import Floats
from fusekit_originals.refine.tiling import strips

# Channels are brightened and darkened along a logistic curve that levels off at these values.
_TOE, _TOP = -0.015, 1.47
# A colour from a far darker frame gets a camera's lower shoulder, so that a dim orange brightens
# towards yellow and a dim blue towards cyan. With their hues kept, they look salmon and lavender.
_CAMERA_TOP = 1.12
_NEAR = 1.2  # The shoulder drops as the exposure is raised from this much to 1 more.
_WASHED_OUT = np.array(1.05, np.float32)  # The strongest channel's level, before it is clipped.
_MOST_BOOST = 0.22  # Beside the strongest detail of any frame, the colour of one frame looks flat.
_FAINT = 0.02
_TINY = 1e-6
_TO_GRAY = np.array(GRAY_WEIGHTS, np.float32)


class Palette(NamedTuple):
    """Each pixel's colour, at any brightness."""

    tints: Floats
    """How much more exposed each channel is than gray."""
    exposure: Floats
    """The exposure of gray in the darker of the frames that the tints come from."""
    vividness: Floats
    """The widest spread between the channels of any frame."""

    def ceiling(self) -> Floats:
        """Return the gray above which each colour washes out."""
        ceiling = np.empty_like(self.vividness)

        def fill(strip: Tile) -> None:
            tints = self.tints[:, *strip.core]
            exposures = tints + (to_exposure(_WASHED_OUT) - tints.max(axis=0))
            ceiling[strip.core] = gray_of(_to_levels(exposures))

        thread_map(fill, strips(ceiling.shape))
        return ceiling

    def paint(self, gray: Floats) -> Floats:
        """Return planes that have this gray. They take the place of the tints."""

        def fill(strip: Tile) -> None:
            rows, _ = strip.core
            level = gray[rows].clip(0, 1)
            chroma = _expose(self.tints[:, rows], self.exposure[rows], level)
            chroma -= gray_of(chroma)
            up, down = chroma.max(axis=0), -chroma.min(axis=0)
            shortfall = 1 - (up + down + _FAINT) / (self.vividness[rows] + _FAINT)
            gain = 1 + _MOST_BOOST * shortfall.clip(0, 1)
            for room, need in ((1 - level, up), (level, down)):
                np.minimum(gain, room / need.clip(_TINY, np.inf), out=gain)
            self.tints[:, rows] = gray[rows] + gain * chroma

        thread_map(fill, strips(gray.shape))
        return self.tints


def gray_of(planes: Floats) -> Floats:
    """Return the gray that the metrics see in C×H×W float32 planes."""
    return np.einsum("c,cyx->yx", _TO_GRAY, planes) if len(planes) == 3 else planes[0].copy()


def _expose(tints: Floats, seen_at: Floats, gray: Floats) -> Floats:
    """Return the levels of these tints, under as much light as gives them about this gray."""
    far = (to_exposure(gray) - seen_at - _NEAR).clip(0, 1)
    top = _TOP + far * (_CAMERA_TOP - _TOP)
    wanted = to_exposure(gray, top)
    exposures = tints + wanted
    exposures += wanted - to_exposure(gray_of(_to_levels(exposures, top)), top)  # For clipping.
    return _to_levels(exposures, top)


def to_exposure(levels: Floats, top: Floats | float = _TOP) -> Floats:
    """Return the logarithm of the light that gives these levels in 0..1."""
    return np.log((levels - _TOE) / (top - levels))


def _to_levels(exposures: Floats, top: Floats | float = _TOP) -> Floats:
    return (top - (top - _TOE) / (1 + np.exp(exposures))).clip(0, 1)
