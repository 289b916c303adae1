"""Write image files atomically, as deep as their format allows."""

from pathlib import Path
from typing import Any

import numpy as np

from fusekit.errors import FusekitError, InputError
from fusekit.files import atomic_path
from fusekit.image.arrays import Image, convert

# Each format's deepest sample type, and its compression. Harder zip levels take several times as
# long for a few percent.
_FORMATS: dict[str, tuple[type[np.number[Any]], str]] = {
    ".png": (np.uint16, "pngfast"),
    ".tif": (np.float32, "zip:1"),
    ".tiff": (np.float32, "zip:1"),
    ".jpg": (np.uint8, "jpeg:95"),
    ".jpeg": (np.uint8, "jpeg:95"),
    ".bmp": (np.uint8, "none"),
}


def stored_dtype(path: Path, dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the sample type that an image of `dtype` has once written to `path`."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"Cannot write {path}: its name must end in {', '.join(_FORMATS)}.")
    deepest = np.dtype(_FORMATS[path.suffix.lower()][0])
    return dtype if dtype.itemsize <= deepest.itemsize else deepest


def write_image(path: Path, image: Image, profile: bytes | None = None) -> None:
    import OpenImageIO

    pixels = np.ascontiguousarray(np.atleast_3d(convert(image, stored_dtype(path, image.dtype))))
    height, width, channels = pixels.shape
    sample_type = "float" if pixels.dtype.kind == "f" else pixels.dtype.name
    spec = OpenImageIO.ImageSpec(width, height, channels, sample_type)
    spec["compression"] = _FORMATS[path.suffix.lower()][1]
    spec["jpeg:subsampling"] = "4:4:4"
    spec["png:filter"] = 16  # Predict from the left: as small as the adaptive search, and faster.
    if profile:
        spec.attribute("ICCProfile", f"uint8[{len(profile)}]", np.frombuffer(profile, np.uint8))
    with atomic_path(path) as draft:
        file = OpenImageIO.ImageOutput.create(str(draft))
        if not (file.open(str(draft), spec) and file.write_image(pixels) and file.close()):
            raise FusekitError(f"Cannot write {path}: {file.geterror()}")
