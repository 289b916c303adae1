"""One image of a file: what its header says, and a way to decode it later."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from math import isfinite
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fusekit.image.arrays import Image

Tags: TypeAlias = Mapping[str, tuple[str, Any]]
"""Metadata: a TIFF type and a value under each EXIF name, as in ``"Make": ("string", "Leica")``."""


class Raster(NamedTuple):
    """H×W×C pixels, and their H×W uint8 opacity unless all are opaque."""

    pixels: Image
    alpha: Image | None = None


class Shot(NamedTuple):
    """When and how the camera took a frame, as far as its EXIF says."""

    time: datetime | None = None
    seconds: float | None = None
    f_number: float | None = None
    iso: float | None = None
    bias: float | None = None  # The exposure compensation, in stops.


class Calibration(NamedTuple):
    """What an ImageJ or OME file says of its stack, in the terms that tifffile writes."""

    is_ome: bool
    metadata: Mapping[str, Any]


@dataclass(frozen=True, eq=False, kw_only=True)
class Page:
    """An image that is not decoded yet.

    Attributes
    ----------
    shape
        H×W×C once upright, without alpha.
    decode
        Floats come as the file has them, which may be outside 0..1.
    profile
        The embedded ICC profile, or one made for the colour space that the file names.
    is_linear
        Whether the file names linear light as its colour space.
    tags
        What the camera recorded.
    orientation
        The EXIF orientation that `shape` and `decode` have applied.
    may_be_shallow
        Whether the samples might fill only the low bits of 16.
    white
        The highest level that they could have, if a tag says so.
    plane
        The time point and the channel, in a microscope's file.
    is_z_slice
        Whether the file says that its pages go through focus.
    """

    label: str
    shape: tuple[int, int, int]
    dtype: np.dtype[Any]
    decode: Callable[[], Raster]
    path: Path | None = None
    profile: bytes | None = None
    is_linear: bool = False
    tags: Tags = field(default_factory=dict)
    orientation: int = 1
    software: str = ""
    may_be_shallow: bool = False
    white: int | None = None
    plane: tuple[int, int] = (0, 0)
    is_z_slice: bool = False
    calibration: Calibration | None = None

    @property
    def shot(self) -> Shot:
        stamp = str(value_of(self.tags, "DateTimeOriginal"))
        time = None
        with suppress(ValueError):
            time = datetime.strptime(stamp, "%Y:%m:%d %H:%M:%S")
            time += timedelta(seconds=float(f"0.{value_of(self.tags, 'SubsecTimeOriginal', '')}"))
        number = partial(number_of, self.tags)
        iso = number("ISOSpeedRatings") or number("ISOSpeed")
        seconds, f_number, bias = map(number, ("ExposureTime", "FNumber", "ExposureBiasValue"))
        return Shot(time, seconds, f_number, iso, bias)


def value_of(tags: Tags, name: str, default: Any = None) -> Any:
    return tags[name][1] if name in tags else default


def number_of(tags: Tags, name: str) -> float | None:
    """Return a tag's first value, unless it is text or 0/0, which stands for unknown."""
    value = value_of(tags, name)
    first = value[0] if isinstance(value, tuple) and value else value
    if not isinstance(first, Real) or getattr(first, "denominator", None) == 0:
        return None
    return float(first) if isfinite(first) else None
