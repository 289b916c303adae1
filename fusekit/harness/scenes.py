"""Ask a data set for its scenes, and hold it to its contract."""

import os
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

from fusekit.dataset import Dataset, ImageSource, Scene
from fusekit.errors import InputError, PluginError
from fusekit.plugin_host.faults import blaming


def checked_scenes(dataset: Dataset, limit: int | None) -> list[Scene]:
    """Check all but the images. A bad image fails only its own scene, when that is loaded."""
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
