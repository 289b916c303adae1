"""One job: fuse one scene with one method, save the result and score it."""

import math
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fusekit.dataset import Scene
from fusekit.errors import DownloadError, FusekitError, NotApplicableError
from fusekit.files import sha256_of
from fusekit.fuser import Fuser
from fusekit.harness import layout
from fusekit.harness.records import FusionRecord, Outcome, Score
from fusekit.image.arrays import Image, convert
from fusekit.image.focus_maps import map_to_picture, read_focus_map
from fusekit.image.reading import read_image
from fusekit.image.sources import load_sources
from fusekit.image.writing import write_image
from fusekit.metric import Metric
from fusekit.picture import Picture
from fusekit.pipeline import apply_fuser
from fusekit.suite import Suite

# The fields of a scene that a metric is given in place of the sources.
_REFERENCES = {"truth": ("truth",), "map": ("focus_map",), "boundary": ("truth", "focus_map")}


def has_references(scene: Scene, metric: Metric) -> bool:
    return all(getattr(scene, field) is not None for field in _REFERENCES.get(metric.sources, ()))


@dataclass(frozen=True, eq=False)
class Job:
    """With no fuser, the job scores the image that an earlier one saved in the folder."""

    scene: Scene
    method: str
    fuser: Fuser | None
    suite: Suite
    metrics: Sequence[Metric]
    folder: Path | None

    def __str__(self) -> str:
        return f"{self.method} on {self.scene.name}"

    def failed(self, reason: str, offline: bool = False) -> Outcome:
        if self.fuser:
            return Outcome(FusionRecord(error=reason), {}, offline)
        return Outcome(None, {each.name: Score("failed", error=reason) for each in self.metrics})


class JobRunner:
    """Runs one run's jobs. It keeps the last scene, whose features then serve every method."""

    def __init__(self) -> None:
        self._scene: _LoadedScene | None = None
        self._unprepared: dict[str, Outcome | None] = {}

    def __call__(self, job: Job) -> Outcome:
        if job.fuser and job.method not in self._unprepared:
            self._unprepared[job.method] = _prepare(job, job.fuser)
        if failure := self._unprepared.get(job.method):
            return failure
        try:
            if self._scene is None or self._scene.name != job.scene.name:
                self._scene = None  # Free it before the next is loaded.
                self._scene = _LoadedScene(job.scene, job.suite)
            return _run(job, self._scene)
        except (Exception, SystemExit) as error:
            return job.failed(describe_error(error))


def describe_error(error: BaseException) -> str:
    """Give our own errors' message, and a bug's type and place."""
    if isinstance(error, FusekitError):
        return str(error)
    places = traceback.extract_tb(error.__traceback__)[-1:]
    where = "".join(f" ({Path(place.filename).name}, line {place.lineno})" for place in places)
    return f"{type(error).__name__}: {error}{where}"


def _prepare(job: Job, fuser: Fuser) -> Outcome | None:
    try:
        fuser.prepare()
    except (Exception, SystemExit) as error:
        return job.failed(describe_error(error), offline=isinstance(error, DownloadError))
    return None


class _LoadedScene:
    def __init__(self, scene: Scene, suite: Suite) -> None:
        self.name, self._scene = scene.name, scene
        self._preprocess = suite.preprocess or (lambda image: image)
        self.files = load_sources(scene.sources)
        self.images = [self._preprocess(image) for image in self.files.images]
        self._sources = list(map(Picture, self.images, self.files.labels))
        self._references: dict[str, Picture] = {}

    def read(self, path: Path) -> Image:
        return self.files.from_file_scale(read_image(path))

    def compared_with(self, metric: Metric) -> list[Picture]:
        if metric.sources not in _REFERENCES:
            return self._sources
        return [self._reference(field) for field in _REFERENCES[metric.sources]]

    def _reference(self, field: str) -> Picture:
        if field not in self._references:
            source, count = getattr(self._scene, field), len(self.images)
            if field == "focus_map":
                image = map_to_picture(read_focus_map(source, count), count)
            else:
                image = self._preprocess(self.read(source) if isinstance(source, Path) else source)
            label = str(source) if isinstance(source, Path) else f"the scene's {field}"
            self._references[field] = Picture(image, label)
        return self._references[field]


def _run(job: Job, scene: _LoadedScene) -> Outcome:
    if job.fuser:
        record, image, focus_map = _fuse(job, job.fuser, scene)
    else:
        image_path, map_path = _paths(job)
        record, image = None, scene.read(image_path)
        focus_map = read_image(map_path) if map_path.exists() else None
    fused = Picture(image, "the fused image")
    decision = None if focus_map is None else Picture(focus_map, "the method's focus map")
    scores = {
        metric.name: _score(metric, decision if metric.sources == "map" else fused, job, scene)
        for metric in job.metrics
    }
    return Outcome(record, scores)


def _fuse(job: Job, fuser: Fuser, scene: _LoadedScene) -> tuple[FusionRecord, Image, Image | None]:
    started = time.perf_counter()
    image, focus_map = apply_fuser(fuser, scene.images)
    seconds, checksum = time.perf_counter() - started, ""
    stored = (
        scene.files.to_file_scale(image) if image.dtype.kind == "u" else convert(image, np.uint16)
    )
    if focus_map is not None:
        focus_map = map_to_picture(focus_map, len(scene.images))
    if job.folder:
        image_path, map_path = _paths(job)
        write_image(image_path, stored, scene.files.profile)
        checksum = sha256_of(image_path)
        if focus_map is not None:
            write_image(map_path, focus_map)
    # Score what the file holds, so that scoring it again later gives the same numbers.
    return FusionRecord(seconds, checksum), scene.files.from_file_scale(stored), focus_map


def _paths(job: Job) -> list[Path]:
    assert job.folder
    kinds = layout.FUSED, layout.MAPS
    return [layout.picture_path(job.folder, job.method, job.scene.name, kind) for kind in kinds]


def _score(metric: Metric, result: Picture | None, job: Job, scene: _LoadedScene) -> Score:
    if result is None or not has_references(job.scene, metric):
        return Score("not_applicable")
    try:
        value = metric.score(result, scene.compared_with(metric), job.suite.color(metric.name))
    except NotApplicableError:
        return Score("not_applicable")
    except Exception as error:
        return Score("failed", error=describe_error(error))
    return Score("undefined") if math.isnan(value) else Score("ok", value)
