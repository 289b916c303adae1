"""Find image files, and read them upright and at their own depth."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from fusekit.errors import InputError
from fusekit.files import natural_order
from fusekit.image.arrays import Image, as_image, size_text
from fusekit.image.io.cameras import RAW_SUFFIXES, heic_pages, is_raw, raw_page
from fusekit.image.io.decoding import naming_damage
from fusekit.image.io.jpeg import jpeg_pages
from fusekit.image.io.other_formats import openimageio_pages, pillow_pages
from fusekit.image.io.pages import Page
from fusekit.image.io.png import png_pages
from fusekit.image.io.tiff import tiff_pages

MAX_MEGAPIXELS = 500
IMAGE_SUFFIXES = RAW_SUFFIXES.union(
    {".bmp", ".exr", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".jxl"},
    {".pfm", ".pgm", ".png", ".pnm", ".ppm", ".tga", ".tif", ".tiff", ".webp"},
)
# By how a file starts. OpenImageIO gets any other.
_READERS = {
    rb"\xff\xd8\xff": jpeg_pages,
    rb"\x89PNG": png_pages,
    rb"II[*+]\0|MM\0[*+]": tiff_pages,
    rb"BM|GIF8|RIFF....WEBP": pillow_pages,
    rb"....ftyp(hei|hev|mif|msf)": heic_pages,
}
_UNREAD = {
    rb"....ftyp(.{4})*?avi[fs]": "an AVIF image. Save it as TIFF or PNG",
    rb"....ftypcrx": "a Canon RAW file. End its name in .cr3",
    rb"....(ftyp(?!hei|hev|mif|msf)|moov|mdat|wide)|RIFF....AVI|\x1aE\xdf\xa3": (
        "a video. Export its frames as images"
    ),
}


def is_image_name(path: Path) -> bool:
    """Tell images from notes, and from the hidden files that systems leave beside them."""
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")


def images_in(folder: Path) -> list[Path]:
    paths = (path for path in folder.iterdir() if is_image_name(path) and not path.is_dir())
    return sorted(paths, key=lambda path: natural_order(path.name))


def read_image(path: str | os.PathLike[str] | Image) -> Image:
    """Return the only image of a file. Transparent pixels get the colour of an opaque neighbour.

    The image is upright, H×W or H×W×3 (RGB), and has the file's depth. An array is returned as it
    is, since a `Scene` may hold either.

    >>> from PIL import Image as Pillow
    >>> Pillow.new("RGB", (6, 4)).save("black.png")
    >>> read_image("black.png").shape
    (4, 6, 3)
    """
    if not isinstance(path, str | os.PathLike):
        return as_image(path, "the image")
    return as_image(only_page(Path(path)).decode().pixels, str(path))


def only_page(path: Path) -> Page:
    if len(pages := read_pages(path)) > 1:
        raise InputError(f"{path} holds {len(pages)} images, but one is needed here.")
    require_within_limit(pages[0])
    return pages[0]


def require_within_limit(page: Page) -> None:
    if page.shape[0] * page.shape[1] > MAX_MEGAPIXELS * 1e6:
        raise InputError(
            f"{page.label} is {size_text(page)}, over the limit of {MAX_MEGAPIXELS} megapixels."
        )


def read_pages(path: Path, stack: Sequence[Path] = ()) -> list[Page]:
    """Read a file's headers. A RAW file gets the white balance of the first in its `stack`."""
    if not path.is_file():
        raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty.")
    if is_raw(path):
        return [raw_page(path, balanced_as=next(filter(is_raw, stack), path))]
    with path.open("rb") as file:
        start = file.read(32)
    for pattern, kind in _UNREAD.items():
        if re.match(pattern, start, re.DOTALL):
            raise InputError(f"{path} is {kind}.")
    readers = (read for pattern, read in _READERS.items() if re.match(pattern, start, re.DOTALL))
    with naming_damage(path):
        return next(readers, openimageio_pages)(path)
