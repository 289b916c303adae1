"""What the readers of all formats share: a page from a header, and a raster from samples."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from fusekit.errors import FusekitError, InputError
from fusekit.image.arrays import Image
from fusekit.image.io.orientation import turned
from fusekit.image.io.pages import Page, Raster, Tags, value_of
from fusekit.image.io.spaces import Space, exif_space, profile_of
from fusekit.image.transparency import as_raster

Alpha: TypeAlias = Literal["straight", "premultiplied"] | None

_SAMPLE_TYPES = {
    "uint8": "u1",
    "uint16": "u2",
    "float16": "f4",
    "float32": "f4",
    "float64": "f8",
}


def file_page(
    path: Path,
    shape: tuple[int, int, int],
    dtype: DTypeLike,
    read: Callable[[], Image],
    *,
    tags: Tags,
    alpha: Alpha = None,
    profile: bytes | None = None,
    space: Space | None = None,
    label: str = "",
) -> Page:
    """Describe an image whose stored samples `read` returns: its colours, and then any `alpha`.

    Its colours are those of the ICC `profile`, or else of the `space`, or else of the `tags`.
    """
    label, channels = label or str(path), shape[2]
    if (name := np.dtype(dtype).name) not in _SAMPLE_TYPES:
        raise InputError(
            f"{label} holds {name} samples, whose white level is unknown. "
            "Save it with unsigned 8 or 16 bits, or as floats."
        )
    if channels not in (1, 3):
        raise InputError(f"{label} has {channels} channels. Save it as gray or RGB.")
    profile, space = _fitting(profile, channels, label), space or exif_space(tags)
    dtype = np.dtype(_SAMPLE_TYPES[name])
    page = Page(
        label=label,
        shape=shape,
        dtype=dtype,
        decode=partial(_decode, path, read, channels, dtype, alpha, label),
        path=path,
        profile=profile or (None if space.is_srgb else profile_of(space, channels)),
        is_linear=not profile and space.curve == 1,
        tags=tags,
        software=str(value_of(tags, "Software", "")),
        may_be_shallow=name == "uint16",
    )
    orientation = value_of(tags, "Orientation")
    return turned(page, orientation if orientation in range(1, 9) else 1)


@contextmanager
def naming_damage(label: object) -> Iterator[None]:
    """Blame the file for what a decoder raises, which on bad data may be of any type."""
    try:
        yield
    except (FusekitError, ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:
        raise InputError(f"{label} is truncated or damaged: {error}") from error


def unicode_name(path: Path) -> str:
    """Return a path as the text that OpenImageIO and OpenCV require."""
    try:
        return str(path).encode().decode()
    except UnicodeEncodeError:
        raise InputError(f"The name {str(path)!a} is not valid Unicode. Rename it.") from None


def from_inks(complements: Image) -> Image:
    """Return the RGB of CMYK samples without a profile, in which the top level is no ink."""
    white = np.iinfo(complements.dtype.str).max
    product = complements[..., :3] * complements[..., 3:4].astype(np.uint32)
    return ((product + white // 2) // white).astype(complements.dtype)


def _fitting(profile: bytes | None, channels: int, label: str) -> bytes | None:
    if (space := (profile or b"")[16:20]) == b"CMYK":
        raise InputError(f"{label} is in CMYK with a printer's profile. Convert it to RGB first.")
    return profile if space == (b"GRAY" if channels == 1 else b"RGB ") else None


def _decode(
    path: Path, read: Callable[[], Image], channels: int, dtype: DTypeLike, alpha: Alpha, label: str
) -> Raster:
    with naming_damage(label):
        samples = np.atleast_3d(read())
    pixels = np.require(samples[..., :channels], dtype, ["C", "W"])
    if alpha is None or samples.shape[2] == channels:
        return Raster(pixels)
    return as_raster(pixels, samples[..., channels].astype(dtype), alpha == "premultiplied")
