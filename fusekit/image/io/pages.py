"""One image of a file: what its header says, and a way to decode it later."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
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
