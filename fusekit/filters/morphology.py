"""Erosion and dilation by octagons, over the part of the footprint that lies inside the image."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CROSS = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], np.uint8)


@dataclass(frozen=True)
class Octagon:
    """The offsets with ``|x|, |y| <= radius`` and ``|x| + |y| <= reach``.

    MATLAB's "disk" footprints are such octagons. `reach` runs from `radius`, which gives a
    diamond, to twice that, which gives a square.

    >>> diamond, square = Octagon(2, 2), Octagon(2, 4)
    """

    radius: int
    reach: int

    def __post_init__(self) -> None:
        if not 0 <= self.radius <= self.reach <= 2 * self.radius:
            raise ValueError(f"{self} needs 0 <= radius <= reach <= 2 * radius.")


def erode(plane: NDArray[Any], footprint: Octagon) -> NDArray[Any]:
    """Return the minimum under the footprint. The plane is bool, uint8, uint16 or float.

    >>> erode(np.array([[0.0, 1, 1, 1]]), Octagon(1, 1))
    array([[0., 0., 1., 1.]])
    """
    import cv2

    return _sweep(cv2.erode, plane, footprint)


def dilate(plane: NDArray[Any], footprint: Octagon) -> NDArray[Any]:
    """Return the maximum under the footprint. The plane is bool, uint8, uint16 or float.

    >>> dilate(np.array([[0.0, 0, 0, 1]]), Octagon(1, 1))
    array([[0., 0., 1., 1.]])
    """
    import cv2

    return _sweep(cv2.dilate, plane, footprint)


def _sweep(
    extreme: Callable[..., NDArray[Any]], plane: NDArray[Any], footprint: Octagon
) -> NDArray[Any]:
    """Build the octagon from a square and repeated crosses, so the cost follows its side.

    The stages need no padding: between two pixels of an image, a shortest path stays inside.
    """
    side = 2 * (footprint.reach - footprint.radius) + 1
    crosses = 2 * footprint.radius - footprint.reach
    samples = plane.view(np.uint8) if plane.dtype == bool else plane
    samples = extreme(samples, np.ones((side, side), np.uint8))
    return extreme(samples, _CROSS, iterations=crosses).view(plane.dtype)
