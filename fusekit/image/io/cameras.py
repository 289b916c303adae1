"""Camera RAW and HEIC files, whose decoders come as extras."""

import importlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fusekit.errors import InputError
from fusekit.image.arrays import Image
from fusekit.image.io.decoding import Alpha, file_page
from fusekit.image.io.pages import Page, Raster, Tags
from fusekit.image.io.spaces import coded_space
from fusekit.image.io.tags import packets, parse_exif, read_exif

RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef"}
    | {".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srw"}
)
_SRGB_CURVE = (2.4, 12.92)
_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # EXIF's, by LibRaw's `flip`.
# These are true of the sensor's data or the camera's preview, and not of the developed picture.
_UNDEVELOPED = ("Orientation", "ColorSpace", "CFAPattern")


def is_raw(path: Path) -> bool:
    """Go by the name, since most RAW files would pass for a TIFF of their preview."""
    return path.suffix.lower() in RAW_SUFFIXES


def raw_page(path: Path, balanced_as: Path) -> Page:
    """Describe a RAW file, to be developed to 16-bit sRGB with the white balance of another."""
    with _opened_raw(balanced_as) as raw:
        as_shot = raw.camera_whitebalance
        balance = as_shot if min(as_shot[:3]) > 0 else raw.daylight_whitebalance
    with _opened_raw(path) as raw, path.open("rb") as file:
        sizes, channels = raw.sizes, 1 if raw.num_colors == 1 else 3
        tags = {**_libraw_tags(raw.other), **read_exif(file)}
    height = int(sizes.height / min(sizes.pixel_aspect, 1) + 0.5)
    width = int(sizes.width * max(sizes.pixel_aspect, 1) + 0.5)
    if (orientation := _ORIENTATIONS[sizes.flip % 8]) > 4:
        height, width = width, height
    return Page(
        label=str(path),
        shape=(height, width, channels),
        dtype=np.dtype(np.uint16),
        decode=partial(_develop, path, balance),
        path=path,
        tags={name: tag for name, tag in tags.items() if name not in _UNDEVELOPED},
        orientation=orientation,
    )


def heic_pages(path: Path) -> list[Page]:
    file = _open_heic(path)
    (width, height), info, channels = file.size, file.info, 3 if "RGB" in file.mode else 1
    alpha: Alpha = "premultiplied" if file.premultiplied_alpha else "straight"
    space, codes = None, info.get("nclx_profile")
    if codes and not info.get("icc_profile"):
        space = coded_space(codes["color_primaries"], codes["transfer_characteristics"], str(path))
    tags = {**parse_exif(info.get("exif")), **packets(info.get("xmp"))}
    # libheif turns the picture as its container says. The tag only repeats that.
    _, orientation = tags.pop("Orientation", ("short", 1))
    page = file_page(
        path,
        (height, width, channels),
        np.uint16 if info["bit_depth"] > 8 else np.uint8,
        partial(_read_heic, path),
        tags=tags,
        alpha=alpha,
        profile=info.get("icc_profile"),
        space=space,
    )
    return [replace(page, orientation=orientation, may_be_shallow=False)]


def _libraw_tags(shot: Any) -> Tags:
    """Return the settings that LibRaw finds even in formats not built on TIFF, such as CR3."""
    time = shot.timestamp if shot.timestamp.year > 1970 else None
    tags = {
        "ExposureTime": ("rational", shot.shutter_speed),
        "FNumber": ("rational", round(shot.aperture, 2)),
        "FocalLength": ("rational", round(shot.focal_length, 2)),
        "ISOSpeedRatings": ("short", min(round(shot.iso_speed), 0xFFFF)),
        "DateTimeOriginal": ("string", time and f"{time:%Y:%m:%d %H:%M:%S}"),
    }
    return {name: tag for name, tag in tags.items() if tag[1]}


def _develop(path: Path, balance: Sequence[float]) -> Raster:
    with _opened_raw(path) as raw:
        # Either of LibRaw's ways to brighten a frame would undo the bracket.
        fixed = {"no_auto_bright": True, "adjust_maximum_thr": 0}
        return Raster(raw.postprocess(user_wb=balance, gamma=_SRGB_CURVE, output_bps=16, **fixed))


def _read_heic(path: Path) -> Image:
    return np.array(_open_heic(path))


@contextmanager
def _opened_raw(path: Path) -> Iterator[Any]:
    rawpy = _import_extra("rawpy", "raw", path)
    try:
        with rawpy.imread(str(path)) as raw:
            yield raw
    except rawpy.LibRawError as error:
        raise InputError(f"{path} is damaged, or from an unknown camera: {error}") from error


def _open_heic(path: Path) -> Any:
    return _import_extra("pillow_heif", "heic", path).open_heif(path, convert_hdr_to_8bit=False)


def _import_extra(module: str, extra: str, path: Path) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{path} is a {extra.upper()} file, which needs fusekit's '{extra}' extra. "
            f"Add it with: pip install {module}"
        ) from error
