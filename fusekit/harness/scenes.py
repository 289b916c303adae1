"""Ask a data set for its scenes, and hold it to its contract."""

import difflib
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from fusekit.dataset import Dataset, ImageSource, Scene
from fusekit.errors import InputError, PluginError
from fusekit.plugin_host.faults import blaming
from fusekit.results.records import abridged


class ListedScenes(Dataset):
    """The scenes that a program passed in place of a data set."""

    name = "scenes"

    def __init__(self, scenes: Any) -> None:
        self._scenes = list(scenes) if isinstance(scenes, Iterable) else [scenes]
        if others := [each for each in self._scenes if not isinstance(each, Scene)]:
            raise InputError(
                "A data set is a name, a folder, a Dataset or a list of Scenes, but this has a "
                f"{type(others[0]).__name__}. For several data sets, make a run of each."
            )

    def scenes(self, limit: int | None = None) -> Sequence[Scene]:
        return self._scenes[:limit]


def checked_scenes(
    dataset: Dataset, limit: int | None, names: Sequence[str] = (), needs_all: bool = True
) -> list[Scene]:
    """Return the first scenes, or the first of those that are named.

    All is checked but the images. A bad image fails only its own scene, when that is loaded.
    """
    if not names:
        return _first_scenes(dataset, limit)
    scenes = {scene.name: scene for scene in _first_scenes(dataset, None)}
    unknown = [name for name in names if name not in scenes]
    if unknown and (needs_all or len(unknown) == len(names)):
        close = difflib.get_close_matches(unknown[0], scenes, n=1)
        hint = f"Did you mean '{close[0]}'?" if close else f"It has {abridged(list(scenes))}."
        raise InputError(f"{dataset.name} has no scene '{unknown[0]}'. {hint}")
    return [scene for name, scene in scenes.items() if name in names][:limit]


def _first_scenes(dataset: Dataset, limit: int | None) -> list[Scene]:
    culprit = f"The data set {dataset.name}"
    with blaming(culprit):
        scenes = [_checked(scene, culprit) for scene in islice(dataset.scenes(limit), limit)]
    if not scenes:
        raise InputError(f"{culprit} has no scenes.")
    name, count = Counter(scene.name for scene in scenes).most_common(1)[0]
    if count > 1:
        raise InputError(f"{culprit} has {count} scenes called {name}.")
    return scenes


def _checked(scene: object, culprit: str) -> Scene:
    if not isinstance(scene, Scene):
        raise PluginError(f"{culprit} returned a {type(scene).__name__} in place of a Scene.")
    if not (isinstance(scene.name, str) and scene.name):
        raise PluginError(f"{culprit} calls a scene {scene.name!r}. A name must be text.")
    is_one_path = isinstance(scene.sources, str | os.PathLike)
    sources = [] if is_one_path else list(map(_as_source, scene.sources))
    if is_one_path or any(isinstance(each, Path) and each.is_dir() for each in sources):
        raise PluginError(f"{culprit} must list the files or arrays of {scene.name} one by one.")
    return Scene(scene.name, sources, _as_source(scene.truth), _as_source(scene.focus_map))


def _as_source(source: Any) -> ImageSource:
    return Path(source) if isinstance(source, str | os.PathLike) else source
