"""An 8-bit image that remembers what has been computed from it."""

from collections.abc import Callable, Hashable
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fusekit.image.arrays import as_image, convert

Color: TypeAlias = Literal["channels", "gray", "side_by_side"]
"""How a metric, which is defined on one plane, treats RGB."""

Value = TypeVar("Value")


class Picture:
    """An image as metrics see it: read-only, contiguous uint8 `pixels`, and a memo."""

    def __init__(self, image: ArrayLike, label: str) -> None:
        self.label = label
        self.pixels = np.ascontiguousarray(convert(as_image(image, label), np.uint8)).view()
        self.pixels.flags.writeable = False
        self._memo: dict[Hashable, Any] = {}

    def cached(self, feature: Callable[..., Value], *arguments: Hashable) -> Value:
        """Return ``feature(self, *arguments)``, computed once while this picture lives."""
        key = (feature, *arguments)
        if key not in self._memo:
            self._memo[key] = feature(self, *arguments)
        return self._memo[key]
