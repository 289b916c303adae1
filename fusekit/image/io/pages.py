"""One image of a file: what its header says, and a way to decode it later."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fusekit.image.arrays import Image

Tags: TypeAlias = Mapping[str, tuple[str, Any]]
"""Metadata: a type and a value under each name, all as OpenImageIO has them."""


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


@dataclass(frozen=True, eq=False, kw_only=True)
class Page:
    """An image that is not decoded yet.

    Attributes
    ----------
    shape
        H×W×C once upright, without alpha.
    tags
        What the camera recorded.
    may_be_shallow
        Whether the samples might fill only the low bits of 16.
    white
        The highest level that they could have, if a tag says so.
    """

    label: str
    shape: tuple[int, int, int]
    dtype: np.dtype[Any]
    decode: Callable[[], Raster]
    path: Path | None = None
    profile: bytes | None = None
    tags: Tags = field(default_factory=dict)
    software: str = ""
    may_be_shallow: bool = False
    white: int | None = None

    @property
    def shot(self) -> Shot:
        values = {name.removeprefix("Exif:"): value for name, (_, value) in self.tags.items()}
        time = None
        with suppress(ValueError):
            time = datetime.strptime(values.get("DateTimeOriginal", ""), "%Y:%m:%d %H:%M:%S")
        names = "ExposureTime", "FNumber", "PhotographicSensitivity", "ExposureBiasValue"
        return Shot(time, *map(values.get, names))
