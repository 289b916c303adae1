"""Headers and pixels of ordinary image files, through OpenImageIO."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from fusekit.errors import InputError
from fusekit.image.arrays import Image, as_image, white_level
from fusekit.image.io.levels import SHALLOW_WHITES
from fusekit.image.io.pages import Page, Raster, Tags
from fusekit.image.transparency import as_raster

_SAMPLE_TYPES = {"uint8": "u1", "uint16": "u2", "half": "f4", "float": "f4", "double": "f8"}
_PLAIN_TAGS = ("Make", "Model", "DateTime", "ExposureTime", "FNumber", "Artist", "Copyright")
_RESOLUTION_TAGS = ("XResolution", "YResolution", "ResolutionUnit")
# These describe how one file is stored, and would be false of another. The last is written wrong.
_DROPPED_TAGS = tuple(
    f"Exif:{start}"
    for start in ("Pixel", "YCbCr", "Compress", "Components", "MakerNote", "LensSpecification")
)
_TIFF_PREVIEW = 1
_PHOTOMETRIC, _WHITE_IS_ZERO, _RGB = "tiff:PhotometricInterpretation", 0, 2


def ordinary_pages(path: Path) -> list[Page]:
    """Read the header of each page of a TIFF file, or of the main image of any other."""
    with _opened(path) as file:
        specs, white = [file.spec()], None
        if file.format_name() == "tiff":
            import tifffile

            indices = takewhile(lambda index: file.seek_subimage(index, 0), count(1))
            specs += [file.spec() for _ in indices]
            file.geterror()  # The seek past the last page.
            with tifffile.TiffFile(path) as tiff:
                _require_one_whole_series(tiff, path)
                white = _tagged_white(tiff)
    full_size = [
        (index, spec)
        for index, spec in enumerate(specs)
        if not spec.get_int_attribute("tiff:subfiletype") & _TIFF_PREVIEW
    ] or [(0, specs[0])]
    labels = (
        [f"{path}, page {index + 1}" for index, _ in full_size] if full_size[1:] else [str(path)]
    )
    pages = (_page(path, *page, label) for page, label in zip(full_size, labels, strict=True))
    return [replace(page, white=white) for page in pages]


def tags_of(path: Path) -> Tags:
    """Return the camera tags of a JPEG or TIFF structure, and none for any other file."""
    try:
        with _opened(path) as file:
            return _camera_tags(file.spec())
    except InputError:
        return {}


def unicode_name(path: Path) -> str:
    """Return a path as the text that OpenImageIO requires."""
    try:
        return str(path).encode().decode()
    except UnicodeEncodeError:
        raise InputError(f"The name {str(path)!a} is not valid Unicode. Rename it.") from None


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import OpenImageIO

    config = OpenImageIO.ImageSpec()
    config["oiio:UnassociatedAlpha"] = 1
    file = OpenImageIO.ImageInput.open(unicode_name(path), config)
    if file is None:
        raise InputError(f"{path} is damaged or not an image: {OpenImageIO.geterror()}")
    try:
        yield file
    finally:
        file.close()


def _tagged_white(tiff: Any) -> int | None:
    """Some programs write the picture's own peak as MaxSampleValue, so only 2ⁿ − 1 counts."""
    if bits := re.search(r'SignificantBits="(\d\d?)"', tiff.ome_metadata or ""):
        white = 2 ** int(bits[1]) - 1
    else:
        white = int(np.max(tiff.pages.first.tags.valueof("MaxSampleValue", 0)))
    return white if white in SHALLOW_WHITES else None


def _require_one_whole_series(tiff: Any, path: Path) -> None:
    """Catch what OpenImageIO would pass off as a plain run of pages."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if any(tiff.filehandle.read(tiff.tiff.offsetsize)):
        raise InputError(f"{path} is truncated or damaged after page {len(tiff.pages)}.")
    axes = tiff.series[0].axes if tiff.is_imagej or tiff.is_ome else ""
    if len(set(axes) - set("YXS")) > 1:
        raise InputError(
            f"{path} is a hyperstack with the axes {axes}. "
            "Save each channel or time point as a stack of its own."
        )


def _page(path: Path, index: int, spec: Any, label: str) -> Page:
    if str(spec.format) not in _SAMPLE_TYPES:
        raise InputError(
            f"{label} holds {spec.format} samples, whose white level is unknown. "
            "Save it with unsigned 8 or 16 bits, or as floats in 0..1."
        )
    sideways = spec.get_int_attribute("Orientation", 1) in (5, 6, 7, 8)
    height, width = (spec.width, spec.height) if sideways else (spec.height, spec.width)
    channels = _color_channels(spec, label)
    return Page(
        label=label,
        shape=(height, width, channels),
        dtype=np.dtype(_SAMPLE_TYPES[str(spec.format)]),
        decode=partial(_decode, path, index, channels, label),
        path=path,
        profile=_profile(spec, channels, label),
        tags=_camera_tags(spec),
        software=spec.get_string_attribute("Software"),
        may_be_shallow=str(spec.format) == "uint16",
    )


def _color_channels(spec: Any, label: str) -> int:
    if "LAB" in spec.get_string_attribute("tiff:ColorSpace"):
        raise InputError(f"{label} is in Lab colour. Convert it to RGB first.")
    channels = spec.nchannels - (spec.alpha_channel >= 0)
    if channels > 3 and spec.get_int_attribute(_PHOTOMETRIC) == _RGB:
        return 3  # RGB, followed by an editor's saved selections.
    if channels not in (1, 3):
        raise InputError(f"{label} has {channels} channels. Save it as gray or RGB.")
    return channels


def _profile(spec: Any, channels: int, label: str) -> bytes | None:
    if (attribute := spec.getattribute("ICCProfile")) is None:
        return None
    profile = bytes(attribute)
    if (space := profile[16:20]) == b"CMYK":
        raise InputError(f"{label} is in CMYK with a printer's profile. Convert it to RGB first.")
    return profile if space == (b"GRAY" if channels == 1 else b"RGB ") else None


def _camera_tags(spec: Any) -> Tags:
    return {
        # OpenImageIO reads short integers, but does not write them.
        tag.name: (str(tag.type).replace("uint16", "int"), tag.value)
        for tag in spec.extra_attribs
        if tag.name in _PLAIN_TAGS + _RESOLUTION_TAGS
        or (tag.name.startswith(("Exif:", "GPS:")) and not tag.name.startswith(_DROPPED_TAGS))
    }


def _decode(path: Path, index: int, channels: int, label: str) -> Raster:
    with _opened(path) as file:
        spec = file.spec(index, 0)
        samples = file.read_image(index, 0, 0, spec.nchannels, "unknown")
        if (problem := file.geterror()) or samples is None:
            raise InputError(f"{label} is truncated or damaged: {problem}")
    samples = _upright(samples, spec.get_int_attribute("Orientation", 1))
    pixels = np.ascontiguousarray(np.atleast_3d(as_image(samples[..., :channels], label)))
    is_negative = spec.get_int_attribute(_PHOTOMETRIC, -1) == _WHITE_IS_ZERO
    if is_negative and pixels.dtype != np.uint8:  # OpenImageIO inverts only 8-bit samples.
        pixels = white_level(pixels.dtype) - pixels
    if spec.alpha_channel < 0:
        return Raster(pixels)
    premultiplied = not spec.get_int_attribute("oiio:UnassociatedAlpha")
    opacity = samples[..., min(spec.alpha_channel, spec.nchannels - 1)]  # A GIF's is one too high.
    return as_raster(pixels, opacity, premultiplied)


def _upright(pixels: Image, orientation: int) -> Image:
    """Apply an EXIF orientation."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels
