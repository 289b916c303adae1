"""Find image files, and read them upright and at their own depth."""

import os
from collections.abc import Sequence
from pathlib import Path

from fusekit.errors import InputError
from fusekit.files import natural_order
from fusekit.image.arrays import Image, size_text, without_channel_axis
from fusekit.image.io.cameras import RAW_SUFFIXES, heic_page, is_heic, is_raw, raw_page
from fusekit.image.io.decoding import ordinary_pages
from fusekit.image.io.pages import Page

MAX_MEGAPIXELS = 500
IMAGE_SUFFIXES = RAW_SUFFIXES.union(
    {".bmp", ".exr", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".jxl"},
    {".pfm", ".pgm", ".png", ".pnm", ".ppm", ".tga", ".tif", ".tiff", ".webp"},
)


def is_image_name(path: Path) -> bool:
    """Tell images from notes, and from the hidden files that systems leave beside them."""
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")


def images_in(folder: Path) -> list[Path]:
    paths = (path for path in folder.iterdir() if is_image_name(path) and not path.is_dir())
    return sorted(paths, key=lambda path: natural_order(path.name))


def read_image(path: str | os.PathLike[str]) -> Image:
    """Return the only image of a file. Transparent pixels get the colour of an opaque neighbour.

    >>> from PIL import Image as Pillow
    >>> Pillow.new("RGB", (6, 4)).save("black.png")
    >>> read_image("black.png").shape
    (4, 6, 3)
    """
    return without_channel_axis(only_page(Path(path)).decode().pixels)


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
    return [heic_page(path)] if is_heic(path) else ordinary_pages(path)
