"""Bring the frames of a stack to one ICC profile."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from fusekit.errors import InputError
from fusekit.image.arrays import Image
from fusekit.image.io.pages import Page
from fusekit.image.io.spaces import SRGB, profile_of


def common_profile(pages: Sequence[Page]) -> bytes | None:
    """Choose the commonest profile of the frames with most to lose: the deepest in colour."""
    richness = [(page.shape[2], page.dtype.itemsize) for page in pages]
    top = max(richness)
    profiles = (page.profile for page, rank in zip(pages, richness, strict=True) if rank == top)
    return Counter(profiles).most_common(1)[0][0]


def to_profile(
    pixels: Image, source: bytes | None, target: bytes | None, channels: int, label: str
) -> Image:
    """Give H×W×C pixels another profile and number of channels. None stands for sRGB."""
    if source == target:
        return pixels if pixels.shape[2] == channels else pixels.repeat(channels, axis=2)
    import imagecodecs

    is_gray = pixels.shape[2] == 1
    # Little CMS's short cuts are exact to about 8 bits, and worse in the shadows of linear light.
    flags = 0 if pixels.dtype == np.uint8 else imagecodecs.CMS.FLAGS.NOOPTIMIZE
    try:
        converted = imagecodecs.cms_transform(
            np.ascontiguousarray(pixels[..., 0] if is_gray else pixels),
            source or profile_of(SRGB, pixels.shape[2]),
            target or profile_of(SRGB, channels),
            colorspace="gray" if is_gray else "rgb",
            outcolorspace="gray" if channels == 1 else "rgb",
            intent=imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC,
            flags=flags,
        )
    except imagecodecs.CmsError as error:
        raise InputError(
            f"{label} cannot be converted to the other frames' ICC profile: {error}"
        ) from error
    return np.atleast_3d(converted.clip(0, 1) if converted.dtype.kind == "f" else converted)
