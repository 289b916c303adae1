"""The rarer formats: BMP, GIF and WebP through Pillow, and the rest through OpenImageIO."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fusekit.errors import InputError
from fusekit.image.arrays import Image
from fusekit.image.io.decoding import Alpha, file_page, unicode_name
from fusekit.image.io.pages import Page, Tags
from fusekit.image.io.spaces import SRGB, coded_space, require_sdr
from fusekit.image.io.tags import packets, parse_exif, resolution_tags

_FLOATS = {"half": "float16", "float": "float32", "double": "float64"}
_JP2_EXIF = b"JpgTiffExif->JP2"
_JP2_XMP = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")


def pillow_pages(path: Path) -> list[Page]:
    with _opened_by_pillow(path) as file:
        info, mode = file.info, "L" if file.mode in ("1", "L") else "RGB"
        shape = file.height, file.width, len(mode)
        mode += "A" if file.has_transparency_data else ""
    tags = {
        **resolution_tags(info.get("dpi")),
        **parse_exif(info.get("exif")),
        **packets(info.get("xmp")),
    }
    read, profile = partial(_read_by_pillow, path, mode), info.get("icc_profile")
    return [file_page(path, shape, "u1", read, tags=tags, alpha="straight", profile=profile)]


@contextmanager
def _opened_by_pillow(path: Path) -> Iterator[Any]:
    """Go round `Image.open`, whose limit on pixels is lower than ours."""
    from PIL.BmpImagePlugin import BmpImageFile
    from PIL.GifImagePlugin import GifImageFile
    from PIL.WebPImagePlugin import WebPImageFile

    with path.open("rb") as file:
        readers: dict[bytes, Any] = {b"B": BmpImageFile, b"G": GifImageFile, b"R": WebPImageFile}
        yield readers[file.peek()[:1]](file)


def _read_by_pillow(path: Path, mode: str) -> Image:
    with _opened_by_pillow(path) as file:
        return np.array(file.convert(mode))


def openimageio_pages(path: Path) -> list[Page]:
    """Read OpenEXR, JPEG XL, JPEG 2000, PNM and Targa, among others."""
    with _opened_by_openimageio(path) as file:
        spec, kind = file.spec(), file.format_name()
    profile, space = spec.getattribute("ICCProfile"), None
    if codes := spec.getattribute("CICP"):
        require_sdr(codes[1], str(path))
        # JPEG XL's decoder makes up a profile even for gray or sRGB, and for their linear forms.
        if codes[0] in (0, 1) and codes[1] in (8, 13):
            profile, space = None, coded_space(1, codes[1], str(path))
    elif kind in ("openexr", "hdr"):
        space = SRGB._replace(curve=1.0)
        if xy := spec.getattribute("chromaticities"):
            space = space._replace(primaries=(*xy[6:], *xy[:6]))
    # OpenEXR lists depth and other passes after the colours.
    channels = 3 if spec.nchannels >= 3 else 1
    alpha: Alpha = "premultiplied" if kind == "openexr" else "straight"
    tags = dict(_boxed_tags(path)) if kind in ("jpegxl", "jpeg2000") else {}
    tags.pop("Orientation", None)  # These formats have their own, which the decoder applies.
    page = file_page(
        path,
        (spec.height, spec.width, channels),
        _FLOATS.get(str(spec.format), str(spec.format)),
        partial(_read_by_openimageio, path),
        tags=tags,
        alpha=alpha if spec.alpha_channel == channels or spec.nchannels == 2 else None,
        profile=None if profile is None else bytes(profile),
        space=space,
    )
    return [page]


@contextmanager
def _opened_by_openimageio(path: Path) -> Iterator[Any]:
    import OpenImageIO

    config = OpenImageIO.ImageSpec()
    config["oiio:UnassociatedAlpha"] = 1
    if (file := OpenImageIO.ImageInput.open(unicode_name(path), config)) is None:
        raise InputError(f"{path} is damaged or not an image: {OpenImageIO.geterror()}")
    try:
        yield file
    finally:
        file.close()


def _read_by_openimageio(path: Path) -> Image:
    with _opened_by_openimageio(path) as file:
        samples = file.read_image("unknown")
        if (problem := file.geterror()) or samples is None:
            raise ValueError(problem)
    return samples


def _boxed_tags(path: Path) -> Tags:
    """Find the EXIF and XMP of JPEG XL and JPEG 2000, which OpenImageIO passes over."""
    found = {}
    with path.open("rb") as file:
        while len(start := file.read(8)) == 8 and start[0] != 0xFF:  # Or a bare codestream.
            length, name = struct.unpack(">I4s", start)
            if length < 8:  # The last box, or one of pixels over 4 GB.
                break
            if name not in (b"Exif", b"xml ", b"uuid", b"brob"):
                file.seek(length - 8, os.SEEK_CUR)
                continue
            body = file.read(length - 8)
            if name == b"brob":
                import imagecodecs

                name, body = body[:4], bytes(imagecodecs.brotli_decode(body[4:]))
            if name == b"uuid":
                name, body = body[:16], body[16:]
            found[name] = body[4 + int.from_bytes(body[:4]) :] if name == b"Exif" else body
    exif = parse_exif(found.get(b"Exif") or found.get(_JP2_EXIF))
    return {**exif, **packets(found.get(_JP2_XMP) or found.get(b"xml "))}
