"""TIFF files, which tifffile reads."""

import re
from dataclasses import replace
from functools import partial
from operator import add
from pathlib import Path
from typing import IO, Any

import numpy as np

from fusekit.errors import InputError
from fusekit.image.arrays import Image, convert, white_level
from fusekit.image.io.decoding import Alpha, file_page, from_inks
from fusekit.image.io.levels import SHALLOW_WHITES
from fusekit.image.io.microscopy import calibration_of, planes_of
from fusekit.image.io.pages import Page, Tags
from fusekit.image.io.tags import encode_tags, read_exif

_WHITE_IS_ZERO, _GRAY, _RGB, _PALETTE, _CMYK, _YCBCR = 0, 1, 2, 3, 5, 6
_LAB, _JPEG, _UNCOMPRESSED = (8, 9, 10), (6, 7), 1
_ALPHAS: dict[int, Alpha] = {1: "premultiplied", 2: "straight"}
_LARGEST_CLASSIC = 2**32 - 2**26


def tiff_pages(path: Path) -> list[Page]:
    """Read the header of each page, but for previews and masks."""
    import tifffile

    # Each file of an OME set gives its own pages, or a folder would give each many times.
    with path.open("rb") as file, tifffile.TiffFile(file, _multifile=False) as tiff:
        _require_whole(tiff, path)
        if (calibration := calibration_of(tiff, path)) is None:
            whole = [each.aspage() for each in tiff.pages]
            headers = [each for each in whole if not (each.is_reduced or each.is_mask)] or whole[:1]
            places = [(header, header.offset, 0) for header in headers]
        else:
            places = _places(tiff.series[0])
        first, white = places[0][0], _tagged_white(tiff)
        shared, pages = _tags(file, first), []
        for number, (header, offset, skip) in enumerate(places, start=1):
            label = f"{path}, page {number}" if places[1:] else str(path)
            tags = _tags(file, header) if "ExifTag" in header.tags else shared
            page = _page(path, header, partial(_read, path, offset, skip), tags, label)
            pages.append(replace(page, white=white, calibration=calibration))
        if calibration is None:
            return pages
        return [
            replace(page, plane=plane, is_z_slice="Z" in tiff.series[0].axes)
            for page, plane in zip(pages, planes_of(tiff.series[0], path), strict=True)
        ]


def _places(series: Any) -> list[tuple[Any, int, int]]:
    """Return each plane's header, where that lies, and how many planes of data to skip."""
    first = series.keyframe
    if series.dataoffset is not None:  # In a row, and in a large ImageJ stack under one header.
        return [(first, first.offset, skip) for skip in range(series.size // first.size)]
    return [(first, page.offset, 0) for page in series.pages]


def _require_whole(tiff: Any, path: Path) -> None:
    """Catch a chain of pages that breaks off, which tifffile would take as a shorter one."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if any(tiff.filehandle.read(tiff.tiff.offsetsize)):
        raise InputError(f"{path} is truncated or damaged after page {len(tiff.pages)}.")


def _tagged_white(tiff: Any) -> int | None:
    """Some programs write the picture's own peak as MaxSampleValue, so only 2ⁿ − 1 counts."""
    if bits := re.search(r'SignificantBits="(\d\d?)"', tiff.ome_metadata or ""):
        white = 2 ** int(bits[1]) - 1
    else:
        white = int(np.max(tiff.pages.first.tags.valueof("MaxSampleValue", 0)))
    return white if white in SHALLOW_WHITES else None


def _tags(file: IO[bytes], header: Any) -> Tags:
    tags = dict(read_exif(file, header.offset))
    if header.is_imagej or header.is_ome or header.is_shaped:
        tags.pop("ImageDescription", None)  # It gives the shape of this file.
    return tags


def _page(path: Path, header: Any, read: partial[Image], tags: Tags, label: str) -> Page:
    kind, extras = header.photometric, header.extrasamples
    if kind in _LAB:
        raise InputError(f"{label} is in Lab colour. Convert it to RGB first.")
    if kind in (_WHITE_IS_ZERO, _GRAY):
        channels = header.samplesperpixel - sum(extra in _ALPHAS for extra in extras)
    elif kind in (_RGB, _PALETTE, _CMYK, _YCBCR):
        channels = 3  # An editor's saved selections may follow.
    else:
        name = getattr(kind, "name", kind)
        raise InputError(f"{label} holds {name} samples. Save it as gray or RGB.")
    return file_page(
        path,
        (header.imagelength, header.imagewidth, channels),
        np.uint8 if kind == _PALETTE or header.bitspersample == 1 else header.dtype,
        read,
        tags=tags,
        alpha=_ALPHAS.get(extras[0]) if extras else None,
        profile=header.iccprofile,
        label=label,
    )


def _read(path: Path, offset: int, skip: int) -> Image:
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        tiff.filehandle.seek(offset)
        page = tifffile.TiffPage(tiff, index=0)
        page.dataoffsets = tuple(start + skip * page.nbytes for start in page.dataoffsets)
        ends = map(add, page.dataoffsets, page.databytecounts)
        if page.compression != _UNCOMPRESSED and max(ends) > tiff.filehandle.size:
            raise ValueError("it ends before its picture does.")  # Not every codec notices.
        samples = page.asarray(maxworkers=1)
        if page.photometric == _PALETTE:
            return _palette(page.colormap)[samples.astype(np.uint16)]
    if page.axes.startswith("S"):
        samples = np.moveaxis(samples, 0, -1)
    samples = np.atleast_3d(samples.view(np.uint8) if samples.dtype == bool else samples)
    if samples.dtype.kind == "u" and page.bitspersample not in (8, 16):
        samples = convert(samples / np.float32(2**page.bitspersample - 1), samples.dtype)
    if page.photometric == _WHITE_IS_ZERO:
        samples[..., 0] = white_level(samples.dtype) - samples[..., 0]
    if page.photometric == _CMYK:
        return np.dstack([from_inks(~samples), samples[..., 4:]])
    if page.photometric == _YCBCR and page.compression not in _JPEG:
        from PIL import Image as Pillow

        stored = Pillow.frombytes("YCbCr", samples.shape[1::-1], samples.tobytes())
        return np.array(stored.convert("RGB"))
    return samples


def _palette(colormap: Any) -> Image:
    """Programs widen 8-bit colours by 256 or by 257, and a few not at all."""
    return (colormap.T >> (8 if colormap.max() > 255 else 0)).astype(np.uint8)


def write_tiff(file: IO[bytes], pixels: Image, profile: bytes | None, tags: Tags) -> None:
    """Write the tags and then the bare samples, since tifffile writes no EXIF.

    Compressing them would take longer than fusing, and PNG is there for a small file.
    """
    height, width, samples = pixels.shape
    is_big = pixels.nbytes > _LARGEST_CLASSIC
    layout: dict[int, tuple[str, Any]] = {
        256: ("long", width),
        257: ("long", height),
        258: ("short", (8 * pixels.itemsize,) * samples),  # BitsPerSample
        259: ("short", _UNCOMPRESSED),
        262: ("short", _RGB if samples > 2 else _GRAY),
        273: ("long", 0),  # StripOffsets
        277: ("short", samples),
        278: ("long", height),  # RowsPerStrip
        279: ("long8" if is_big else "long", pixels.nbytes),  # StripByteCounts
        284: ("short", 1),  # PlanarConfiguration: interleaved
        339: ("short", (3 if pixels.dtype.kind == "f" else 1,) * samples),  # SampleFormat
    }
    if samples in (2, 4):
        layout[338] = "short", 2  # ExtraSamples: straight alpha
    if profile:
        layout[34675] = "undefined", profile
    file.write(encode_tags(tags, layout, is_big=is_big))
    file.write(np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<")).data)
