"""Turn the ways to name a data set into a Dataset, for a run or for a user's program."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from fusekit.dataset import Dataset, Scene
from fusekit.errors import InputError
from fusekit.harness.scenes import ListedScenes, checked_scenes
from fusekit.plugin_host.registry import installed

DatasetLike: TypeAlias = Dataset | str | os.PathLike[str] | Iterable[Scene]

log = logging.getLogger(__name__)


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
    origin = as_dataset(dataset)
    return LoadedDataset(origin, checked_scenes(origin, limit))


def as_dataset(dataset: DatasetLike) -> Dataset:
    registry = installed()
    if isinstance(dataset, Dataset):
        return dataset
    if not isinstance(dataset, str | os.PathLike):
        return ListedScenes(dataset)
    if isinstance(dataset, str) and dataset in registry.datasets:
        if Path(dataset).is_dir():
            log.warning("Using the data set %s. For the folder, write ./%s", dataset, dataset)
        return registry.datasets[dataset]
    if (folder := Path(dataset).expanduser()).is_dir():
        return registry.open_folder(folder)
    if isinstance(dataset, str) and len(folder.parts) == 1 and not folder.exists():
        return registry.datasets.find(dataset)
    raise InputError(f"{folder} is not a folder.")
