"""EXIF, GPS, XMP and IPTC tags, to and from the TIFF structure that every format keeps them in."""

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from typing import IO, Any

from fusekit.image.io.pages import Tags, number_of, value_of

EXIF_PREFIX = b"Exif\0\0"
XMP, IPTC = "XMLPacket", "IPTCNAA"

_TYPES = {
    "byte": 1,
    "string": 2,
    "short": 3,
    "long": 4,
    "rational": 5,
    "undefined": 7,
    "signed short": 8,
    "signed long": 9,
    "signed rational": 10,
    "float": 11,
    "double": 12,
    "long8": 16,
}
_TYPE_NAMES = {code: name for name, code in _TYPES.items()}
_CLASSIC, _BIG = b"II*\0\x08\0\0\0", b"II+\0\x08\0\0\0\x10\0\0\0\0\0\0\0"
_UNICODE = b"UNICODE\0"
_PACKETS = {XMP: "byte", IPTC: "undefined"}
_EXIF, _GPS, _INTEROP, _STRIP_OFFSETS = 0x8769, 0x8825, 0xA005, 273
# The tags of the first directory that are about the picture, and not about how it is stored.
_MAIN = {
    *("Make", "Model", "DateTime", "Artist", "Copyright", "ImageDescription", "Software"),
    *("XResolution", "YResolution", "ResolutionUnit", "Orientation", XMP, IPTC, "Rating"),
    *("XPTitle", "XPComment", "XPAuthor", "XPKeywords", "XPSubject", "RatingPercent"),
}
# Some RAW files have these in the first directory too.
_SETTINGS = {"ExposureTime", "FNumber", "ISOSpeedRatings", "ExposureBiasValue", "DateTimeOriginal"}
# These describe how one file is stored, and would be false of another.
_NOT_CARRIED = {
    *("Orientation", "ExifImageWidth", "ExifImageHeight", "ComponentsConfiguration", "MakerNote"),
    *("CompressedBitsPerPixel", "ExifInteroperabilityOffset", "InteropIndex", "Gamma"),
}
# Likewise in XMP, where phones list the gain map, depth map or video that they append.
_STALE = rb"(?:tiff:Orientation|(?:hdrgm|HDRGainMap|G?Container|GCamera|GDepth|xmpNote):\w+)"
_STALE_XMP = re.compile(
    rb"""\s%s=(?:"[^"]*"|'[^']*')|<%s\b[^>]*/>|<(%s)\b.*?</\1>""" % (_STALE, _STALE, _STALE),
    re.DOTALL,
)


def parse_exif(block: bytes | None) -> Tags:
    return read_exif(BytesIO((block or b"").removeprefix(EXIF_PREFIX)))


def read_exif(file: IO[bytes], offset: int | None = None) -> Tags:
    """Read the first directory of a TIFF structure, or that at `offset`, and those below it.

    Damaged tags are left out: they are no reason to refuse a picture.
    """
    from PIL.ExifTags import GPSTAGS
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    def directory(start: int, group: int | None) -> Any:
        entries = ImageFileDirectory_v2(header, group=group)
        file.seek(start)
        entries.load(file)
        return entries

    file.seek(0)
    header = file.read(16)
    if header[2:4] not in (b"+\0", b"\0+"):  # Not BigTIFF. Some RAW formats have their own number.
        header = (b"II*\0" if header.startswith(b"II") else b"MM\0*") + header[4:8]
    tags: dict[str, tuple[str, Any]] = {}
    with warnings.catch_warnings(action="ignore"), suppress(Exception):
        main = directory(offset or ImageFileDirectory_v2(header).next or 0, None)
        tags |= _named(main, {code: n for code, n in _names().items() if n in _MAIN | _SETTINGS})
        if _EXIF in main:
            tags |= _named(exif := directory(main[_EXIF], _EXIF), _names())
        if _GPS in main:
            tags |= _named(directory(main[_GPS], _GPS), GPSTAGS)
        if _EXIF in main and _INTEROP in exif:
            tags |= _named(directory(exif[_INTEROP], _INTEROP), {1: "InteropIndex"})
    return tags


def packets(xmp: bytes | None = None, iptc: bytes | None = None) -> Tags:
    """Return as tags what formats other than TIFF keep beside their EXIF."""
    return {name: (_PACKETS[name], data) for name, data in ((XMP, xmp), (IPTC, iptc)) if data}


def resolution_tags(dpi: tuple[float, float] | None) -> Tags:
    if not dpi or min(dpi) <= 0:
        return {}
    across, down = (("rational", round(float(each), 2)) for each in dpi)
    return {"XResolution": across, "YResolution": down, "ResolutionUnit": ("short", 2)}


def dpi_of(tags: Tags) -> tuple[float, float] | None:
    inches = {2: 1, 3: 1 / 2.54}.get(value_of(tags, "ResolutionUnit", 2))
    across, down = (number_of(tags, f"{axis}Resolution") or 0 for axis in "XY")
    return (across / inches, down / inches) if inches and across > 0 and down > 0 else None


def carried(tags: Tags) -> dict[str, tuple[str, Any]]:
    """Return the tags that stay true of a picture once it is upright and in another file."""
    kept = {name: tag for name, tag in tags.items() if name not in _NOT_CARRIED}
    if XMP in kept:
        kept[XMP] = "byte", _STALE_XMP.sub(b"", kept[XMP][1])
    return kept


def encode_tags(
    tags: Tags, layout: Mapping[int, tuple[str, Any]] | None = None, *, is_big: bool = False
) -> bytes:
    """Return a TIFF structure. With the `layout` tags of a strip, its pixels come next."""
    from PIL.ExifTags import GPSTAGS

    header = _BIG if is_big else _CLASSIC
    codes = {name: code for code, name in [*_names().items(), *GPSTAGS.items()]}
    groups: dict[int | None, dict[int, tuple[str, Any]]] = {None: dict(layout or {})}
    for name, tag in tags.items():
        group = None if name in _MAIN else _GPS if name.startswith("GPS") else _EXIF
        groups.setdefault(group, {})[codes[name]] = tag
    main = groups.pop(None)
    main |= dict.fromkeys(filter(None, groups), ("long", 0))
    start, below = len(header) + len(_encode(header, None, main, len(header))), b""
    for group, entries in groups.items():
        main[group or 0] = "long", start + len(below)
        below += _encode(header, group, entries, start + len(below))
    if _STRIP_OFFSETS in main:  # Pillow counts it from the end of its directory.
        main[_STRIP_OFFSETS] = "long", len(below)
    return header + _encode(header, None, main, len(header)) + below


def _names() -> dict[int, str]:
    from PIL.ExifTags import TAGS

    return {**TAGS, 0x9214: "SubjectArea"}  # Pillow gives it the name of another tag.


def _named(entries: Any, names: Mapping[int, str]) -> Tags:
    """Return the tags that can be read and written back, so that none fails after the work.

    On a damaged one, Pillow raises errors of many types.
    """
    tags = {}
    for code in sorted(set(entries) & set(names)):
        with suppress(Exception):
            # Programs give the two packets several types.
            kind = _PACKETS.get(names[code]) or _TYPE_NAMES[entries.tagtype[code]]
            if kind in ("string", "undefined", "byte"):
                entries.tagtype[code] = _TYPES["byte"]  # Or Pillow would take text for Latin-1.
            value = entries[code]
            if kind == "string":
                value = value.rstrip(b"\0").decode(errors="surrogateescape")
            elif isinstance(value, bytes) and value[:8] == _UNICODE and entries.prefix == b"MM":
                # Such text has its file's byte order, and ours is the other.
                value = _UNICODE + value[8:].decode("utf-16-be").encode("utf-16-le")
            _encode(_CLASSIC, entries.group, {code: (kind, value)}, 0)
            tags[names[code]] = kind, value
    return tags


def _encode(
    header: bytes, group: int | None, tags: Mapping[int, tuple[str, Any]], offset: int
) -> bytes:
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    entries = ImageFileDirectory_v2(header, group=group)
    for code, (kind, value) in tags.items():
        entries.tagtype[code] = _TYPES[kind]
        entries[code] = value.encode(errors="surrogateescape") if kind == "string" else value
    return entries.tobytes(offset)
