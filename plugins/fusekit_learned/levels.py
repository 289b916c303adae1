"""The 8-bit colour steps that several releases share. All values are on the 0..255 scale."""

import numpy as np
from numpy.typing import ArrayLike

from fusekit.filters import from_planes, to_planes
from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.image.color import fuse_chroma
from fusekit.typing import Floats

_STUDIO = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]])
_FROM_STUDIO = np.array([[1.164, 0, 1.596], [1.164, -0.392, -0.813], [1.164, 2.017, 0]])


def weigh_channels(images: Image, weights: ArrayLike) -> Floats:
    """Turn K×H×W×C into K×H×W by one row of weights, or into M×K×H×W by M rows."""
    return np.einsum("...c,kcyx->...kyx", np.asarray(weights), to_planes(images))


def round_half_up(values: Floats) -> Floats:
    return np.floor(values + 0.5)


def round_softly(values: Floats, ramp: float) -> Floats:
    """Round, but within `ramp` of a half rise evenly from one level to the next.

    Other hardware adds a network's sums in another order, which moves them by about 0.0001 of a
    level. A later rise in contrast would turn a tie that falls the other way into several levels.
    """
    below = np.floor(values)
    return below + ((values - below - 0.5) / (2 * ramp) + 0.5).clip(0, 1)


def studio_luma(stack: Stack) -> Floats:
    """Return the Y of MATLAB's ``rgb2ycbcr``, from 16 to 235. Gray counts as R = G = B."""
    colors = np.broadcast_to(stack, (*stack.shape[:3], 3))
    return round_half_up(16 + weigh_channels(colors, _STUDIO[0]) / 255)


def studio_chroma(stack: Stack) -> Floats:
    """Return the Cb and Cr of MATLAB's ``rgb2ycbcr``, centred on 0 and fused."""
    chromas = round_half_up(128 + weigh_channels(stack, _STUDIO[1:]) / 255) - 128
    return fuse_chroma(chromas.swapaxes(0, 1))


def to_rgb(matrix: ArrayLike, luma: Floats | Image, chroma: Floats) -> Image:
    ycbcr = np.stack([luma, *chroma])
    return from_planes(np.einsum("cp,pyx->cyx", np.asarray(matrix), ycbcr), np.uint8)


def studio_to_rgb(luma: Floats, chroma: Floats) -> Image:
    """Read luma as running from 16 to 235. A full-range one thereby gains contrast."""
    return to_rgb(_FROM_STUDIO, luma - 16.0, chroma)
