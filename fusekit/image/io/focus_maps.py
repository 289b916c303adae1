"""Focus maps as pictures and as labelme polygons."""

import json
import re
import string
from pathlib import Path
from typing import Any

import numpy as np

from fusekit.errors import InputError
from fusekit.image.arrays import Image, convert
from fusekit.image.color import luma
from fusekit.image.reading import read_image
from fusekit.typing import FocusMap

_SOURCE_LABEL = re.compile(r"(?:(?:image|img|source|frame)[ _-]?)?(\d+|[a-z])", re.IGNORECASE)


def map_to_picture(focus_map: FocusMap, count: int) -> Image:
    """Draw the first of `count` sources white and the last black, as MFFW's maps do."""
    return convert(np.linspace(1, 0, count), np.uint8 if count <= 256 else np.uint16)[focus_map]


def picture_to_map(picture: Image, count: int) -> FocusMap:
    if picture.dtype.kind == "u" and picture.max() == 1:  # A 0/1 mask, which looks black.
        picture = picture.astype(np.float32)
    return np.rint((1 - luma(picture)) * (count - 1)).astype(np.uint16)


def read_focus_map(source: Path | Image, count: int) -> FocusMap:
    if not isinstance(source, Path):
        return picture_to_map(source, count)
    if source.suffix.lower() != ".json":
        return picture_to_map(read_image(source), count)
    try:
        return _draw_labelme(json.loads(source.read_bytes()), count)
    except (KeyError, OverflowError, TypeError, ValueError) as error:
        reason = f"it lacks the entry {error}." if isinstance(error, KeyError) else error
        raise InputError(f"{source} is not a usable labelme focus map: {reason}") from error


def _draw_labelme(document: dict[str, Any], count: int) -> FocusMap:
    """Give each shape to the source that it names, and the rest to the source that none names."""
    from PIL import Image as Pillow
    from PIL import ImageDraw

    shapes = [(_source_index(str(shape["label"]), count), shape) for shape in document["shapes"]]
    unnamed = sorted(set(range(count)) - {index for index, _ in shapes})
    if len(unnamed) > 1:
        raise ValueError("it must have shapes for all sources, or all but one.")
    size = int(document["imageWidth"]), int(document["imageHeight"])
    canvas = Pillow.new("I", size, unnamed[0] if unnamed else count - 1)
    for index, shape in shapes:
        points = [(x, y) for x, y in np.array(shape["points"], float).tolist()]
        if not np.isfinite(points).all():
            raise ValueError(f"a point of '{shape['label']}' is not a finite number.")
        if (kind := shape.get("shape_type") or "polygon") == "rectangle":
            (left, top), (right, bottom) = np.min(points, axis=0), np.max(points, axis=0)
            points = [(left, top), (right, top), (right, bottom), (left, bottom)]
        elif kind != "polygon":
            raise ValueError(f"it has a {kind}; only polygons and rectangles are read.")
        ImageDraw.Draw(canvas).polygon(points, fill=index)
    return np.asarray(canvas).astype(np.uint16)


def _source_index(label: str, count: int) -> int:
    if match := _SOURCE_LABEL.fullmatch(label.strip()):
        mark = match[1].lower()
        index = int(mark) - 1 if mark.isdecimal() else string.ascii_lowercase.index(mark)
        if 0 <= index < count:
            return index
    raise ValueError(f"the label '{label}' names no source. Use 1 to {count}, or A, B and so on.")
