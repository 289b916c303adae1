"""Write image files atomically, as deep as their format allows."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from fusekit.errors import FusekitError, InputError
from fusekit.files import atomic_path
from fusekit.image.arrays import Image, convert
from fusekit.image.io.jpeg import LONGEST_SIDE, write_jpeg
from fusekit.image.io.microscopy import write_hyperstack
from fusekit.image.io.pages import Calibration, Tags
from fusekit.image.io.png import write_png
from fusekit.image.io.tags import carried
from fusekit.image.io.tiff import write_tiff

_FORMATS = {".png": "png", ".tif": "tiff", ".tiff": "tiff", ".jpg": "jpeg", ".jpeg": "jpeg"}
_DEEPEST = {"png": np.uint16, "tiff": np.float32, "jpeg": np.uint8}
_WRITERS = {"png": write_png, "tiff": write_tiff, "jpeg": write_jpeg}


def format_of(path: Path) -> str:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"Cannot write {path}: its name must end in {', '.join(_FORMATS)}.")
    return _FORMATS[path.suffix.lower()]


def stored_dtype(path: Path, dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the sample type that an image of `dtype` has once written to `path`."""
    deepest = np.dtype(_DEEPEST[format_of(path)])
    return dtype if dtype.itemsize <= deepest.itemsize else deepest


def require_writable(path: Path, shape: tuple[int, ...]) -> None:
    """Refuse a format that is unknown, or too small for an image of this shape."""
    if format_of(path) == "jpeg" and max(shape[:2]) > LONGEST_SIDE:
        raise InputError(
            f"Cannot write {path}: the picture is {shape[1]}x{shape[0]}, and a JPEG has at most "
            f"{LONGEST_SIDE} pixels a side. Write a TIFF or PNG file."
        )


def write_image(
    path: Path,
    image: Image,
    profile: bytes | None = None,
    *,
    tags: Tags | None = None,
    alpha: Image | None = None,
) -> None:
    """Write an image with its ICC profile and tags, and its opacity unless it is a JPEG."""
    require_writable(path, image.shape)
    kind, pixels = format_of(path), np.atleast_3d(convert(image, stored_dtype(path, image.dtype)))
    if alpha is not None and kind != "jpeg":
        pixels = np.dstack([pixels, convert(alpha, pixels.dtype)])
    with _draft_of(path) as file:
        _WRITERS[kind](file, np.ascontiguousarray(pixels), profile, carried(tags or {}))


def write_planes(
    path: Path, planes: Image, calibration: Calibration, profile: bytes | None, tags: Tags
) -> None:
    """Write T×C×H×W×S samples as a microscope's TIFF file."""
    with _draft_of(path) as file:
        write_hyperstack(file, planes, calibration, profile, tags)


@contextmanager
def _draft_of(path: Path) -> Iterator[IO[bytes]]:
    try:
        with atomic_path(path) as draft, draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise FusekitError(f"Cannot write {path}: {error.strerror or error}") from error
