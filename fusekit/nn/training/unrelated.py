"""Refuse the frames of stacks where unrelated photographs are expected."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from fusekit.errors import InputError
from fusekit.files import natural_order
from fusekit.image.views import shows_one_view
from fusekit.nn.training.photos import Photos, list_photos
from fusekit.plugin_host.registry import installed

_SAMPLE = 20
_MOST_ALIKE = 0.2  # Neighbours among pairs are alike half of the time.

# In one of these orders, the frames of a stack are neighbours.
_ORDERS: Sequence[Callable[[str], Any]] = [
    natural_order,  # hall/1.jpg, hall/2.jpg
    lambda name: name[::-1],  # dark/hall.jpg, bright/hall.jpg
    lambda name: natural_order(name.rpartition("/")[2]),  # dark/hall_a.jpg, bright/hall_b.jpg
    lambda name: re.findall(r"\d+", name.rpartition("/")[2]),  # ir/ir07.png, vis/vis07.jpg
]


def require_unrelated(places: Sequence[object], remedy: str) -> None:
    """Look at each folder or tar file alone, and then at all: each may hold one source."""
    paths = [Path(str(place)).expanduser() for place in places]
    for place, path in zip(places, paths, strict=True):
        if place in installed().datasets and not path.exists():
            raise InputError(f"{place} is a data set of stacks. {remedy}")
    for group in dict.fromkeys([*((path,) for path in paths), tuple(paths)]):
        entries = sorted(photo for path in group for photo in list_photos(path))
        if pair := _two_frames(Photos(entries, None, color=False)):
            raise InputError(
                f"The files in {', '.join(map(str, group))} are stacks, not unrelated photographs: "
                f"{' and '.join(pair)} show one view. {remedy} "
                "To take each frame as a photograph, pass --as-photos."
            )


def _two_frames(photos: Photos) -> list[str] | None:
    """Compare a sample of neighbouring files by their pixels. If many are alike, name two."""
    names, thumbnail = [photo.name for photo in photos.entries], cache(photos.thumbnail)

    @cache
    def are_alike(first: int, second: int) -> bool:
        one, other = thumbnail(first), thumbnail(second)
        return bool(one and other and shows_one_view(one, other))

    for key in _ORDERS:
        pairs = list(pairwise(sorted(range(len(names)), key=lambda index: key(names[index]))))
        sample = [pairs[n] for n in np.random.default_rng(0).permutation(len(pairs))[:_SAMPLE]]
        alike = [pair for pair in sample if are_alike(*pair)]
        if len(alike) > _MOST_ALIKE * len(sample):
            return [names[index] for index in alike[0]]
    return None
