"""What the methods that weigh two sources against each other have in common."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fusekit.filters.borders import Floats
from fusekit.filters.planes import from_planes, to_planes
from fusekit.fuser import FocusMap, FocusMapFuser
from fusekit.image.arrays import Image

Levels: TypeAlias = NDArray[np.uint8]


@dataclass(frozen=True, kw_only=True)
class PairMapFuser(FocusMapFuser):
    """A method that makes a focus map from two 8-bit sources."""

    sources: ClassVar[Literal["any", "pair"]] = "pair"
    samples: ClassVar[type[np.number[Any]] | None] = np.uint8


def quantize(values: Floats) -> Levels:
    """Round to 0..255 as MATLAB does, with halves going up."""
    return (values + 0.5).clip(0, 255).astype(np.uint8)


def blend(weight: Floats, first: Image, second: Image) -> Image:
    """Mix two H×W×C images, giving `weight` to the first. The result has their sample type."""
    mixed, base = (to_planes(image, np.result_type(weight, first)) for image in (first, second))
    mixed -= base
    mixed *= weight
    mixed += base
    return from_planes(mixed, first.dtype)


def focus_map(weight: Floats) -> FocusMap:
    """Turn the first source's weight into the index of the source that counts for more."""
    return (weight < 0.5).view(np.uint8)
