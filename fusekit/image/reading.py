"""Read image files, upright and at their own depth."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fusekit.errors import InputError
from fusekit.files import natural_order
from fusekit.image.arrays import Image, as_image, white_level

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".exr", ".jp2", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)


@dataclass(frozen=True, eq=False)
class Frame:
    """One image, what to call it in messages, and its ICC profile."""

    pixels: Image
    label: str
    profile: bytes | None = None


def is_image_name(path: Path) -> bool:
    """Tell images from notes, and from the hidden files that systems leave beside them."""
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")


def images_in(folder: Path) -> list[Path]:
    paths = (path for path in folder.iterdir() if is_image_name(path) and not path.is_dir())
    return sorted(paths, key=lambda path: natural_order(path.name))


def read_image(path: Path) -> Image:
    """Return the only image of a file."""
    frames = read_frames(path)
    if len(frames) > 1:
        raise InputError(f"{path} holds {len(frames)} images, but one is needed here.")
    return frames[0].pixels


def read_frames(path: Path) -> list[Frame]:
    """Return every page of a file. Its content decides the format, not its name."""
    import OpenImageIO

    if not path.is_file():
        raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    config = OpenImageIO.ImageSpec()
    config["oiio:UnassociatedAlpha"] = 1
    file = OpenImageIO.ImageInput.open(str(path), config)
    if file is None:
        raise InputError(f"{path} cannot be read as an image: {OpenImageIO.geterror()}")
    try:
        frames = [_read_page(file, str(path))]
        while file.format_name() == "tiff" and file.seek_subimage(len(frames), 0):
            frames.append(_read_page(file, f"{path}, page {len(frames) + 1}"))
    finally:
        file.close()
    return frames


def _read_page(file: Any, label: str) -> Frame:
    spec = file.spec()
    pixels = file.read_image("unknown")
    if (problem := file.geterror()) or pixels is None:
        raise InputError(f"{label} is truncated or damaged: {problem}")
    pixels = _upright(_without_alpha(pixels, label), spec.get_int_attribute("Orientation", 1))
    profile = spec.getattribute("ICCProfile")
    return Frame(
        np.ascontiguousarray(as_image(pixels, label)),
        label,
        None if profile is None else bytes(profile),
    )


def _without_alpha(pixels: Image, label: str) -> Image:
    if pixels.shape[2] not in (2, 4):
        return pixels
    if pixels[..., -1].min() < white_level(pixels.dtype):
        raise InputError(f"{label} has transparent pixels. Crop it to its opaque part.")
    return pixels[..., :-1]


def _upright(pixels: Image, orientation: int) -> Image:
    """Apply an EXIF orientation."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels
