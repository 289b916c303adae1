"""The 8-bit colour steps that several releases share. All values are on the 0..255 scale."""

import numpy as np
from numpy.typing import ArrayLike

from fusekit.filters import from_planes, to_planes
from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.image.color import fuse_chroma
from fusekit.spans import bands
from fusekit.typing import Floats

_STUDIO = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]])
_SHORT_STUDIO_CHROMA = [[-0.148, -0.291, 0.439], [0.439, -0.368, -0.071]]
_FROM_STUDIO = np.array([[1.164, 0, 1.596], [1.164, -0.392, -0.813], [1.164, 2.017, 0]])


def darkest_first(stack: Stack) -> list[int]:
    """Order the sources by their mean level."""
    import cv2

    return sorted(range(len(stack)), key=lambda index: sum(cv2.sumElems(stack[index])))


def is_neutral(image: Image) -> bool:
    """Tell whether an H×W×C image is gray, in however many channels."""
    parts = (image[rows] for rows in bands(image.shape))
    return all(
        (part[..., 0] == part[..., c]).all() for part in parts for c in range(1, part.shape[2])
    )


def weigh_channels(images: Image, weights: ArrayLike) -> Floats:
    """Turn ...×H×W×C into ...×H×W by one row of weights, or into ...×M×H×W by M rows."""
    terms = np.asarray(weights)
    formula = "c,...cyx->...yx" if terms.ndim == 1 else "mc,...cyx->...myx"
    return np.einsum(formula, terms, to_planes(images))


def round_half_up(values: Floats) -> Floats:
    return np.floor(values + 0.5)


def round_softly(values: Floats, ramp: float) -> Floats:
    """Round, but within `ramp` of a half rise evenly from one level to the next.

    Other hardware adds a network's sums in another order, which moves them by about 0.0001 of a
    level. A later rise in contrast would turn a tie that falls the other way into several levels.
    """
    if not ramp:
        return round_half_up(values)
    below = np.floor(values)
    return below + ((values - below - 0.5) / (2 * ramp) + 0.5).clip(0, 1)


def studio_luma(image: Image) -> Floats:
    """Return the Y of MATLAB's ``rgb2ycbcr``, from 16 to 235. Gray counts as R = G = B."""
    colors = np.broadcast_to(image, (*image.shape[:2], 3))
    return round_half_up(16 + weigh_channels(colors, _STUDIO[0]) / 255)


def studio_chroma(stack: Stack) -> Floats:
    """Return the Cb and Cr of MATLAB's ``rgb2ycbcr``, centred on 0 and fused."""
    chromas = round_half_up(128 + weigh_channels(stack, _STUDIO[1:]) / 255) - 128
    return fuse_chroma(chromas)


def termwise_luma(image: Image, green: float) -> Floats:
    """Return the Y of Hao Zhang's scripts, whose 8-bit arithmetic rounds each term. Gray stays."""
    if image.shape[2] == 1:
        return image[..., 0]
    tables = round_half_up(np.outer([0.257, green, 0.098], np.arange(256.0)))
    return np.minimum(16 + sum(map(np.take, tables, np.moveaxis(image, 2, 0))), 255)


def unrounded_studio_chroma(stack: Stack) -> Floats:
    """Return the Cb and Cr of the same scripts, centred on 0 and fused."""
    return fuse_chroma(weigh_channels(stack, _SHORT_STUDIO_CHROMA))


def to_rgb(matrix: ArrayLike, luma: Floats | Image, chroma: Floats) -> Image:
    ycbcr = np.stack([luma, *chroma])
    return from_planes(np.einsum("cp,pyx->cyx", np.asarray(matrix), ycbcr), np.uint8)


def studio_to_rgb(luma: Floats, chroma: Floats) -> Image:
    """Read luma as running from 16 to 235. A full-range one thereby gains contrast."""
    return to_rgb(_FROM_STUDIO, luma - 16.0, chroma)
