"""Know a benchmark's scenes among the training data, also renamed, resized or saved anew.

A data set's plugin lists its pictures' signatures, one to a line in hex, in the file
``signatures/NAME.txt`` beside the module of its class. Nothing needs to be downloaded to compare.
"""

import inspect
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np
import scipy
from numpy.typing import NDArray

from fusekit.dataset import Dataset, Scene
from fusekit.image.views import Thumbnail, read_thumbnail, resized, thumbnail_of
from fusekit.plugin_host.registry import installed
from fusekit.threads import thread_map

Item = TypeVar("Item")

_SIDE, _FREQUENCIES = 32, 16
# Of 256 bits. Small JPEG copies of benchmark scenes differ in up to 12, and of 3,750 photographs
# from COCO none comes within 80 of a scene.
_MOST_DIFFERENCES = 40


def signature(thumbnail: Thumbnail) -> NDArray[np.uint8]:
    """Return the signs of a picture's 16×16 lowest frequencies, in 32 bytes."""
    spectrum = scipy.fft.dctn(resized(thumbnail.gray, _SIDE, _SIDE))
    return np.packbits(spectrum[:_FREQUENCIES, :_FREQUENCIES] > 0)


def signature_file(dataset: Dataset) -> Path:
    return Path(inspect.getfile(type(dataset))).parent / "signatures" / f"{dataset.name}.txt"


def thumbnails_of(scene: Scene) -> list[Thumbnail | None]:
    images = [each for each in (*scene.sources, scene.truth) if each is not None]
    return [
        read_thumbnail(each) if isinstance(each, Path) else thumbnail_of(np.atleast_3d(each))
        for each in images
    ]


def benchmarks_among(
    items: Iterable[Item], thumbnails: Callable[[Item], Iterable[Thumbnail | None]]
) -> set[str]:
    """Return the installed data sets that hold a picture of any of the items."""
    names, known = _known_signatures()

    def matches(item: Item) -> set[str]:
        found: set[str] = set()
        for each in filter(None, thumbnails(item)):
            differences = np.bitwise_count(known ^ signature(each).view(np.uint64)).sum(axis=1)
            found.update(names[differences <= _MOST_DIFFERENCES].tolist())
        return found

    return set().union(*thread_map(matches, items))


@cache
def _known_signatures() -> tuple[NDArray[np.str_], NDArray[np.uint64]]:
    files = {name: signature_file(dataset) for name, dataset in installed().datasets.items()}
    lines = {name: file.read_text().split() for name, file in files.items() if file.exists()}
    names = np.array([name for name in lines for _ in lines[name]], str)
    packed = bytes.fromhex("".join(line for name in lines for line in lines[name]))
    return names, np.frombuffer(packed, np.uint64).reshape(-1, _FREQUENCIES**2 // 64)
