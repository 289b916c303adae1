"""PNG files: libpng for the pixels, and the chunks around them for colour and tags."""

import logging
import os
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from fusekit.image.arrays import Image, without_channel_axis
from fusekit.image.io.decoding import file_page
from fusekit.image.io.pages import Page, Tags, value_of
from fusekit.image.io.spaces import SRGB, Space, coded_space
from fusekit.image.io.tags import (
    IPTC,
    XMP,
    dpi_of,
    encode_tags,
    packets,
    parse_exif,
    resolution_tags,
)

SIGNATURE = b"\x89PNG\r\n\x1a\n"

_HEADER_BYTES = 33  # The signature and IHDR.
_XMP_KEY = b"XML:com.adobe.xmp"
_RAW_KEY = b"Raw profile type "  # How ImageMagick and ExifTool store what has no chunk.
_MOST_INFLATED = 64 << 20
_INCH = 0.0254
_HAS_COLOR = 2

# libpng remarks on sound files, such as every interlaced one. Real damage raises an error.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


def png_pages(path: Path) -> list[Page]:
    with path.open("rb") as file:
        chunks = dict(_chunks(file))
    width, height, bits, kind = struct.unpack_from(">IIBB", chunks[b"IHDR"])
    across, down, in_metres = struct.unpack(">IIB", chunks.get(b"pHYs", bytes(9)))
    tags = {
        **resolution_tags((across * _INCH, down * _INCH) if in_metres else None),
        **parse_exif(chunks.get(b"eXIf") or chunks.get(_RAW_KEY + b"exif")),
        **packets(chunks.get(_XMP_KEY), chunks.get(_RAW_KEY + b"iptc")),
    }
    if b"Software" in chunks:
        tags["Software"] = "string", chunks[b"Software"].decode("latin-1")
    page = file_page(
        path,
        (height, width, 3 if kind & _HAS_COLOR else 1),
        np.uint16 if bits == 16 else np.uint8,
        partial(_read, path),
        tags=tags,
        alpha="straight",
        profile=None if b"cICP" in chunks else chunks.get(b"iCCP"),
        space=_space(chunks, str(path)),
    )
    return [page]


def _chunks(file: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Yield all but the pixels, inflated, and texts under their keywords.

    Pillow would decode the picture to reach those that follow it.
    """
    file.seek(len(SIGNATURE))
    while len(start := file.read(8)) == 8 and start[4:] != b"IEND":
        length, name = struct.unpack(">I4s", start)
        body = b"" if name == b"IDAT" else file.read(length)
        file.seek(length - len(body) + 4, os.SEEK_CUR)
        with suppress(IndexError, ValueError, zlib.error):  # As libpng passes over a bad one.
            yield _unpacked(name, body)


def _unpacked(name: bytes, body: bytes) -> tuple[bytes, bytes]:
    key, _, rest = body.partition(b"\0")
    if name == b"iCCP":
        return name, _inflated(rest[1:])
    if name == b"iTXt":
        text = rest[2:].split(b"\0", 2)[-1]
        return key, _inflated(text) if rest[0] else text
    if name not in (b"tEXt", b"zTXt"):
        return name, body
    text = _inflated(rest[1:]) if name == b"zTXt" else rest
    is_hex = key.startswith(_RAW_KEY)
    return key, bytes.fromhex(b"".join(text.split()[2:]).decode()) if is_hex else text


def _inflated(data: bytes) -> bytes:
    return zlib.decompressobj().decompress(data, _MOST_INFLATED)


def _space(chunks: Mapping[bytes, bytes], label: str) -> Space | None:
    """Follow the standard's order of precedence."""
    if b"cICP" in chunks:
        return coded_space(chunks[b"cICP"][0], chunks[b"cICP"][1], label)
    if b"sRGB" in chunks:
        return SRGB
    space = SRGB
    if any(primaries := np.frombuffer(chunks.get(b"cHRM", b""), ">u4") / 1e5):
        space = space._replace(primaries=tuple(primaries.tolist()))
    if gamma := int.from_bytes(chunks.get(b"gAMA", b"")):
        space = space._replace(curve=1e5 / gamma)
    return None if space == SRGB else space


def _read(path: Path) -> Image:
    import imagecodecs

    return imagecodecs.png_decode(path.read_bytes())


def write_png(file: IO[bytes], pixels: Image, profile: bytes | None, tags: Tags) -> None:
    import imagecodecs

    # Predicting from the left is as small as the adaptive search, and faster.
    encoded = imagecodecs.png_encode(
        without_channel_axis(pixels), level=1, filter=imagecodecs.PNG.FILTER.SUB
    )
    file.write(encoded[:_HEADER_BYTES])
    for name, body in _metadata(profile, tags):
        file.write(len(body).to_bytes(4) + name + body + zlib.crc32(name + body).to_bytes(4))
    file.write(memoryview(encoded)[_HEADER_BYTES:])


def _metadata(profile: bytes | None, tags: Tags) -> Iterator[tuple[bytes, bytes]]:
    if profile:
        yield b"iCCP", b"ICC profile\0\0" + zlib.compress(profile)
    if dpi := dpi_of(tags):
        yield b"pHYs", struct.pack(">IIB", *(min(round(x / _INCH), 2**31 - 1) for x in dpi), 1)
    if exif := {name: tag for name, tag in tags.items() if name not in (XMP, IPTC)}:
        yield b"eXIf", encode_tags(exif)
    if xmp := value_of(tags, XMP):
        yield b"iTXt", _XMP_KEY + bytes(5) + xmp
    if iptc := value_of(tags, IPTC):
        yield b"tEXt", _RAW_KEY + b"iptc\0\niptc\n%8d\n%s\n" % (len(iptc), iptc.hex().encode())
