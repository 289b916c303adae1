"""JPEG files: Pillow for the header, and libjpeg-turbo for the pixels, off the GIL."""

import logging
import re
import struct
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO

from fusekit.image.arrays import Image
from fusekit.image.io.decoding import file_page, from_inks
from fusekit.image.io.jpeg_encoding import END, encode_jpeg
from fusekit.image.io.pages import Page, Tags, value_of
from fusekit.image.io.tags import (
    EXIF_PREFIX,
    IPTC,
    XMP,
    dpi_of,
    encode_tags,
    packets,
    parse_exif,
    resolution_tags,
)

LONGEST_SIDE = 65500

_SPACES = {"L": "GRAY", "RGB": "RGB", "CMYK": "CMYK"}
_IPTC_RESOURCE = 0x0404
_SEGMENT_BYTES = 65500  # What a segment holds after its name.
# Complaints about a header, after which libjpeg still decodes every pixel.
_HARMLESS = re.compile(
    "Invalid SOS|JFIF revision|Adobe color transform|ICC marker|subsampling|extraneous bytes"
)
# Padding repeats a few values. Bytes left over because the scan was damaged have many.
_MOST_PADDING_VALUES = 32

log = logging.getLogger(__name__)


def jpeg_pages(path: Path) -> list[Page]:
    """Read the main image. A gain map, preview or video that follows it is not the picture."""
    from PIL.JpegImagePlugin import JpegImageFile

    class Header(JpegImageFile):
        def _read_dpi_from_exif(self) -> None:
            """Leave this to `parse_exif`, for which a damaged tag is not a damaged file."""

    with path.open("rb") as file:
        header, scan_start = Header(file), file.tell()
    info = header.info
    tags = {
        **resolution_tags(info.get("dpi")),
        **parse_exif(info.get("exif")),
        **packets(info.get("xmp"), info.get("photoshop", {}).get(_IPTC_RESOURCE)),
    }
    shape = header.height, header.width, 1 if header.mode == "L" else 3
    read = partial(_read, path, _SPACES[header.mode], scan_start)
    return [file_page(path, shape, "u1", read, tags=tags, profile=info.get("icc_profile"))]


def _read(path: Path, space: str, scan_start: int) -> Image:
    import simplejpeg

    content = path.read_bytes()
    try:  # Of libjpeg's bindings, only this one tells of damage inside the scan.
        samples = simplejpeg.decode_jpeg(content, space)
    except ValueError as complaint:
        import imagecodecs

        _require_harmless(str(complaint), content, scan_start)
        samples = imagecodecs.jpeg8_decode(content, outcolorspace=space)
    return from_inks(samples) if space == "CMYK" else samples


def _require_harmless(complaint: str, content: bytes, scan_start: int) -> None:
    """Look at the end of the scan too, since libjpeg reports only its first complaint."""
    if (end := content.find(END, scan_start)) < 0:
        raise ValueError("it ends before its picture does.")
    skipped = re.search(r"(\d+) extraneous bytes before marker 0xd([0-79])", complaint)
    count = int(skipped[1]) if skipped else 0
    values = len(set(content[end - count : end])) if skipped and skipped[2] == "9" else count
    if not _HARMLESS.search(complaint) or values > _MOST_PADDING_VALUES:
        raise ValueError(complaint)


def write_jpeg(file: IO[bytes], pixels: Image, profile: bytes | None, tags: Tags) -> None:
    from PIL import Image as Pillow

    exif = {name: tag for name, tag in tags.items() if name not in (XMP, IPTC)}
    while len(block := encode_tags(exif)) > _SEGMENT_BYTES:
        longest = max(exif, key=lambda name: len(encode_tags({name: exif[name]})))
        log.warning("The tag %s is too long for a JPEG file, and is left out.", longest)
        del exif[longest]
    xmp, iptc = (_fitting(value_of(tags, name, b""), name) for name in (XMP, IPTC))
    tagged = BytesIO()
    Pillow.new("L", (1, 1)).save(
        tagged,
        "JPEG",
        icc_profile=profile,
        exif=EXIF_PREFIX + block if exif else b"",
        dpi=[min(each, 0xFFFF) for each in dpi_of(tags) or (0, 0)],
        xmp=xmp,
        extra=_iptc_segment(iptc) if iptc else b"",
    )
    file.writelines(encode_jpeg(pixels, tagged.getvalue()))


def _fitting(packet: bytes, name: str) -> bytes:
    if len(packet) <= _SEGMENT_BYTES:
        return packet
    log.warning("The tag %s is too long for a JPEG file, and is left out.", name)
    return b""


def _iptc_segment(iptc: bytes) -> bytes:
    resource = b"8BIM" + struct.pack(">HHI", _IPTC_RESOURCE, 0, len(iptc)) + iptc
    body = b"Photoshop 3.0\0" + resource + bytes(len(iptc) % 2)
    return b"\xff\xed" + struct.pack(">H", len(body) + 2) + body
