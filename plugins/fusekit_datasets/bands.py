"""Choose among several folders of infrared and of visible pictures."""

from collections.abc import Sequence
from itertools import combinations

from fusekit.image.reading import read_pages
from fusekit_datasets import names
from fusekit_datasets.marks import roles_of
from fusekit_datasets.readings import spread
from fusekit_datasets.tree import Folder

_SAMPLED_FILES = 3
_MOST_FOLDERS = 8  # More are scenes whose names hold such words.


def without_other_sizes(folders: Sequence[Folder]) -> Sequence[Folder]:
    """Keep the one infrared and visible folder whose pictures agree in size, if they have rivals.

    RoadScene keeps its uncropped frames, and larger visible crops, beside the registered pairs.
    """
    named = [each for each in folders if names.bands(each.name) and each.images]
    if not 3 <= len(named) <= _MOST_FOLDERS:
        return folders
    sizes = {each: _sizes(each) for each in named}
    pairs = [
        (first, second)
        for first, second in combinations(named, 2)
        if roles_of((first.name, second.name)).are_bands and sizes[first] == sizes[second]
    ]
    return pairs[0] if len(pairs) == 1 else folders


def _sizes(folder: Folder) -> list[tuple[int, ...]]:
    return [read_pages(file)[0].shape[:2] for file in spread(folder.images, _SAMPLED_FILES)]
