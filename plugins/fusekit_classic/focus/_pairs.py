"""What the methods that weigh two sources against each other have in common."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fusekit.fuser import FocusMapFuser
from fusekit.typing import Floats, FocusMap

Levels: TypeAlias = NDArray[np.uint8]


@dataclass(frozen=True, kw_only=True)
class PairMapFuser(FocusMapFuser):
    """A method that makes a focus map from two 8-bit sources."""

    sources: ClassVar[Literal["any", "pair"]] = "pair"
    samples: ClassVar[type[np.number[Any]] | None] = np.uint8


def quantize(values: Floats) -> Levels:
    """Round to 0..255 as MATLAB does, with halves going up."""
    return (values + 0.5).clip(0, 255).astype(np.uint8)


def focus_map(weight: Floats) -> FocusMap:
    """Turn the first source's weight into the index of the source that counts for more."""
    return (weight < 0.5).view(np.uint8)
