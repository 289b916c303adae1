"""Write image files atomically, as deep as their format allows."""

import os
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from fusekit.errors import FusekitError, InputError
from fusekit.files import atomic_path
from fusekit.image.arrays import Image, convert, without_channel_axis
from fusekit.image.io.decoding import unicode_name
from fusekit.image.io.pages import Tags

_FORMATS = {".png": "png", ".tif": "tiff", ".tiff": "tiff", ".jpg": "jpeg", ".jpeg": "jpeg"}
_DEEPEST = {"png": np.uint16, "tiff": np.float32, "jpeg": np.uint8}
# Compressing a TIFF takes longer than fusing it, and PNG is there for those who want a small file.
_COMPRESSION = {"png": "pngfast", "tiff": "none"}
_PROBE_BYTES = 1 << 16


def stored_dtype(path: Path, dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the sample type that an image of `dtype` has once written to `path`."""
    deepest = np.dtype(_DEEPEST[_format_of(path)])
    return dtype if dtype.itemsize <= deepest.itemsize else deepest


def write_image(
    path: Path,
    image: Image,
    profile: bytes | None = None,
    *,
    tags: Tags | None = None,
    alpha: Image | None = None,
) -> None:
    """Write an image with its ICC profile and tags, and its opacity unless it is a JPEG."""
    kind, pixels = _format_of(path), np.atleast_3d(convert(image, stored_dtype(path, image.dtype)))
    try:
        with atomic_path(path) as draft:
            if kind == "jpeg":
                _write_jpeg(draft, pixels, profile, tags or {})
            else:
                rasters = (
                    pixels if alpha is None else np.dstack([pixels, convert(alpha, pixels.dtype)])
                )
                _write_lossless(draft, kind, rasters, profile, tags or {})
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
    except OSError as error:
        raise FusekitError(f"Cannot write {path}: {error.strerror or error}") from error


def _format_of(path: Path) -> str:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"Cannot write {path}: its name must end in {', '.join(_FORMATS)}.")
    return _FORMATS[path.suffix.lower()]


def _write_lossless(
    path: Path, kind: str, pixels: Image, profile: bytes | None, tags: Tags
) -> None:
    import OpenImageIO

    height, width, channels = pixels.shape
    sample_type = "float" if pixels.dtype.kind == "f" else pixels.dtype.name
    spec = OpenImageIO.ImageSpec(width, height, channels, sample_type)
    if channels in (2, 4):
        spec.alpha_channel = channels - 1
        spec["oiio:UnassociatedAlpha"] = 1
    spec["compression"] = _COMPRESSION[kind]
    spec["png:filter"] = 16  # Predict from the left: as small as the adaptive search, and faster.
    for name, (tag_type, value) in tags.items():
        spec.attribute(name, tag_type, value)
    if kind == "tiff" and (iso := tags.get("Exif:PhotographicSensitivity")):
        spec.attribute("Exif:ISOSpeed", *iso)  # The usual tag does not reach a TIFF.
    if profile:
        spec.attribute("ICCProfile", f"uint8[{len(profile)}]", np.frombuffer(profile, np.uint8))
    file = OpenImageIO.ImageOutput.create(kind)
    is_written = file.open(unicode_name(path), spec) and file.write_image(
        np.ascontiguousarray(pixels)
    )
    is_written, problem = file.close() and is_written, file.geterror()
    _require_room_left(path)
    if not is_written:
        raise OSError(problem)


def _require_room_left(path: Path) -> None:
    """Try to lengthen a file. OpenImageIO reports success for one that a full disk cut short."""
    with path.open("ab") as file:
        end = file.tell()
        file.write(os.urandom(_PROBE_BYTES))
        file.truncate(end)


def _write_jpeg(path: Path, pixels: Image, profile: bytes | None, tags: Tags) -> None:
    """Go through Pillow, because OpenImageIO's JPEG writer ends the process on a full disk."""
    from PIL import Image as Pillow

    _write_lossless(path, "png", pixels[:1, :1], None, tags)  # To have the tags encoded as EXIF.
    with Pillow.open(path) as carrier:
        exif = carrier.getexif()
    canvas = Pillow.fromarray(without_channel_axis(pixels))
    encoded = BytesIO()  # Pillow would not notice a short write.
    canvas.save(encoded, "JPEG", quality=95, subsampling=0, exif=exif, icc_profile=profile)
    path.write_bytes(encoded.getbuffer())
