"""Bring the frames of a stack to one ICC profile."""

from collections import Counter
from collections.abc import Sequence
from io import BytesIO

import numpy as np

from fusekit.errors import InputError
from fusekit.image.arrays import Image, convert
from fusekit.image.io.pages import Page


def common_profile(pages: Sequence[Page]) -> bytes | None:
    """Choose the commonest profile of the frames with most to lose: the deepest in colour."""
    richness = [(page.shape[2], page.dtype.itemsize) for page in pages]
    top = max(richness)
    profiles = (page.profile for page, rank in zip(pages, richness, strict=True) if rank == top)
    return Counter(profiles).most_common(1)[0][0]


def to_profile(pixels: Image, page: Page, target: bytes | None, channels: int) -> Image:
    """Give a page's H×W×C pixels another profile and number of channels. None stands for sRGB."""
    widened = pixels if pixels.shape[2] == channels else pixels.repeat(channels, axis=2)
    if page.profile == target or (channels == 1 and None in (page.profile, target)):
        return widened
    coarse = convert(pixels if page.profile else widened, np.uint8)
    converted = _transform(coarse, page, target, channels)
    if pixels.dtype == np.uint8:
        return converted
    # Pillow's colour engine takes 8 bits, so the lower ones are carried around it.
    fine = convert(converted, np.float32)
    fine += convert(pixels, np.float32) - convert(coarse, np.float32)
    return convert(fine.clip(0, 1, out=fine), pixels.dtype)


def _transform(pixels: Image, page: Page, target: bytes | None, channels: int) -> Image:
    from PIL import Image as Pillow
    from PIL import ImageCms

    ours, theirs = (
        BytesIO(profile) if profile else ImageCms.createProfile("sRGB")
        for profile in (page.profile, target)
    )
    canvas = Pillow.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    intent, mode = ImageCms.Intent.RELATIVE_COLORIMETRIC, "L" if channels == 1 else "RGB"
    try:
        return np.atleast_3d(
            np.array(ImageCms.profileToProfile(canvas, ours, theirs, intent, mode))
        )
    except ImageCms.PyCMSError as error:
        raise InputError(
            f"{page.label} cannot be converted to the other frames' ICC profile: {error}"
        ) from error
