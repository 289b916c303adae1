"""Open a data set as a run does, for a program that wants its scenes."""

import os
from collections.abc import Sequence
from typing import Any

from fusekit.dataset import Dataset, Scene
from fusekit.harness.plan import _as_dataset
from fusekit.harness.scenes import checked_scenes


class LoadedDataset(Dataset, Sequence[Scene]):
    """A data set that is also the list of its scenes. `origin` is the one that it was read from."""

    def __init__(self, origin: Dataset, scenes: Sequence[Scene]) -> None:
        self.origin, self._scenes = origin, list(scenes)
        self.name, self.title = origin.name, origin.title
        self.task, self.summary = origin.task, origin.summary

    def scenes(self, limit: int | None = None) -> list[Scene]:
        return self._scenes[:limit]

    def __getitem__(self, index: Any) -> Any:
        return self._scenes[index]

    def __len__(self) -> int:
        return len(self._scenes)

    def __repr__(self) -> str:
        return f"<{self.name}: {len(self)} scene(s)>"


def load_dataset(
    dataset: Dataset | str | os.PathLike[str], *, limit: int | None = None
) -> LoadedDataset:
    """Find the scenes of a data set, and fetch their files. No image is kept in memory.

    Parameters
    ----------
    dataset
        A name from ``fusekit list datasets``, or a folder in any layout that a run reads.
    limit
        Take only the first scenes.

    Returns
    -------
    Dataset
        It can be indexed, sliced and looped over like a list of `Scene` objects.

    Examples
    --------
    >>> scenes = load_dataset("demo_exposure")
    >>> scenes.task, len(scenes), scenes[0].name
    ('exposure', 5, 'astronaut')
    >>> dark, bright = map(fusekit.read_image, scenes[0].sources)
    """
    origin = _as_dataset(dataset)
    return LoadedDataset(origin, checked_scenes(origin, limit))
