"""Rectangles of a scene, and where in a scene a cropped result lies."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from fusekit.errors import InputError
from fusekit.filters import unit_gray
from fusekit.image.arrays import Image
from fusekit.typing import Floats

_MARGIN = 2  # How far a place's neighbours reach, in pixels.
_NOISE = 1.0  # Gray levels of detail that count as none.
_MOST_TILES, _SMALLEST_TILE = 4, 16  # Along each side.
# True crops correlate by 0.9, or by 0.3 after a poor JPEG. Chance seldom reaches 0.1.
_CLEAR_MATCH = 0.2
# How well another place may match, as a share of the best.
_MOST_OF_A_RIVAL, _MOST_OF_A_NEIGHBOUR = 0.8, 0.97
_MOST_DISSENT = 0.25  # A resize by one pixel puts half of the tiles off their place.


class Area(NamedTuple):
    """A rectangle, in a scene's pixels."""

    top: int
    left: int
    height: int
    width: int

    def cut(self, image: Image, covered: "Area | None" = None) -> Image:
        """Return this area of an image that shows the whole scene, or else the `covered` area."""
        top, left = self.top, self.left
        if covered:
            top, left = top - covered.top, left - covered.left
        return image[top : top + self.height, left : left + self.width]


def overlap(areas: Iterable[Area]) -> Area | None:
    edges = [(a.top, a.left, a.top + a.height, a.left + a.width) for a in areas]
    tops, lefts, bottoms, rights = zip(*edges, strict=True)
    area = Area(max(tops), max(lefts), min(bottoms) - max(tops), min(rights) - max(lefts))
    return area if area.height > 0 and area.width > 0 else None


class CropFinder:
    """Finds where a crop of a scene lies, by matching its finest detail with the sources'."""

    def __init__(self, sources: Sequence[Image]) -> None:
        # Wherever a fusion took its detail from, that source's is in the sum.
        self._detail = np.pad(_evened(reduce(np.add, map(_detail, sources))), _MARGIN)

    def locate(self, crop: Image, label: str) -> Area:
        """Refuse a picture unless one place matches it clearly, and matches all of its parts."""
        detail = _evened(_detail(crop))
        matches = _correlations(self._detail, detail)
        inside = matches[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
        top, left = map(int, np.unravel_index(inside.argmax(), inside.shape))
        best, near = inside.max(), matches[top:, left:][: 2 * _MARGIN + 1, : 2 * _MARGIN + 1]
        neighbour = np.sort(near, axis=None)[-2]
        near[...] = 0
        if best < _CLEAR_MATCH or self._drifts(detail, top, left):
            raise InputError(f"{label} is no crop of its scene. It may have been resized.")
        if neighbour > _MOST_OF_A_NEIGHBOUR * best or matches.max() > _MOST_OF_A_RIVAL * best:
            raise InputError(f"{label} matches several places in its scene equally well.")
        return Area(top, left, *detail.shape)

    def _drifts(self, detail: Floats, top: int, left: int) -> bool:
        """Tell whether many tiles match best a little off their place, as after a resize."""
        scene, votes = self._detail[top:, left:], []
        for (upper, lower), (start, stop) in product(*map(_tile_edges, detail.shape)):
            around = scene[upper : lower + 2 * _MARGIN, start : stop + 2 * _MARGIN]
            matches = _correlations(around, detail[upper:lower, start:stop])
            if matches.max() > _CLEAR_MATCH:
                votes.append(matches[_MARGIN, _MARGIN] < _MOST_OF_A_NEIGHBOUR * matches.max())
        return not votes or sum(votes) > _MOST_DISSENT * len(votes)


def _tile_edges(side: int) -> Iterable[tuple[int, int]]:
    count = min(max(side // _SMALLEST_TILE, 1), _MOST_TILES)
    return pairwise(side * step // count for step in range(count + 1))


def _detail(image: Image) -> Floats:
    import cv2

    gray = 255 * unit_gray(image)
    return gray - cv2.blur(gray, (3, 3))


def _evened(detail: Floats) -> Floats:
    """Give faint and strong detail the same weight: fusion changes the contrast."""
    import cv2

    return detail / np.sqrt(cv2.blur(detail**2, (9, 9)) + _NOISE**2)


def _correlations(scene: Floats, crop: Floats) -> Floats:
    import cv2

    return cv2.matchTemplate(scene, crop, cv2.TM_CCORR_NORMED)
