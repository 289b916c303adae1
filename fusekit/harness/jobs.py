"""One job: fuse one scene with one method, save the result and score it."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fusekit.dataset import Scene
from fusekit.errors import DownloadError, InputError, NotApplicableError
from fusekit.files import sha256_of
from fusekit.fuser import Fuser
from fusekit.fusion.apply import Fusion, apply_fuser
from fusekit.fusion.memory import require_memory, require_memory_to_score
from fusekit.fusion.scoring import has_lost_color, read_result, require_size
from fusekit.harness.areas import Area
from fusekit.harness.costs import cost_of
from fusekit.harness.loaded_scene import LoadedScene, has_references
from fusekit.image.arrays import Image
from fusekit.image.io.focus_maps import map_to_picture
from fusekit.image.io.headers import Headers
from fusekit.image.io.levels import FULL_WHITE
from fusekit.image.io.writing import write_image
from fusekit.image.reading import read_image
from fusekit.metric import Metric
from fusekit.nn.fuser import forget_networks
from fusekit.picture import Picture
from fusekit.plugin_host.faults import FAULTS, describe_error
from fusekit.results import layout
from fusekit.results.records import Cost, FusionRecord, Outcome, Score
from fusekit.suite import Suite
from fusekit.task import Task

_WARM_UP_SIDE = 64
_IF_CROPPED = "If it is a crop, --common scores every method on the area that all cover."


@dataclass(frozen=True, eq=False, slots=True)
class Job:
    """Score the image that a fuser makes, a `given` file, or else the one saved in the folder.

    Attributes
    ----------
    area
        The part of the scene that is scored, if not all.
    crop
        The part of the scene that the image shows, if not all.
    """

    scene: Scene
    method: str
    task: Task
    suite: Suite
    metrics: Sequence[Metric]
    folder: Path | None
    fuser: Fuser | None = None
    given: Path | None = None
    saves_sources: bool = False
    measures_cost: bool = False
    white: int | None = None
    area: Area | None = None
    crop: Area | None = None

    def __str__(self) -> str:
        return f"{self.method} on {self.scene.name}"

    @property
    def makes_image(self) -> bool:
        return bool(self.fuser or self.given)

    def failed(self, reason: str, offline: bool = False) -> Outcome:
        if self.makes_image:
            return Outcome(FusionRecord(error=reason), {}, offline)
        return Outcome(None, {each.name: Score("failed", error=reason) for each in self.metrics})

    def timed_out(self, timeout: float) -> Outcome:
        return self.failed(f"Stopped after the time limit of {timeout:g} s (see --timeout).")

    def crashed(self) -> Outcome:
        return self.failed("The worker process crashed, or was killed for lack of memory.")

    def unsendable(self, error: Exception) -> Outcome:
        return self.failed(f"The job cannot be sent to a worker. {describe_error(error)}")


class Fused(NamedTuple):
    """What a job's method made, and how long that took."""

    fusion: Fusion
    seconds: float
    cost: Cost | None


class Unfused(NamedTuple):
    """The sources of a job whose method has yet to run."""

    images: list[Image]


class MethodRunner:
    """Fuses the sources of one run's jobs, and prepares each method before its first."""

    def __init__(self) -> None:
        self._unprepared: dict[str, Outcome | None] = {}
        forget_networks()

    def __call__(self, job: Job, images: list[Image]) -> Fused | Outcome:
        assert job.fuser
        if failure := self.prepare(job, images):
            return failure
        try:
            started = time.perf_counter()
            fusion = apply_fuser(job.fuser, images, job.task)
            seconds = time.perf_counter() - started
        except FAULTS as error:
            return job.failed(describe_error(error))
        return Fused(fusion, seconds, cost_of(job.fuser) if job.measures_cost else None)

    def prepare(self, job: Job, images: list[Image]) -> Outcome | None:
        """Return the outcome of all of a method's jobs, if it cannot be prepared."""
        if job.fuser and job.method not in self._unprepared:
            self._unprepared[job.method] = _prepare(job, job.fuser, images)
        return self._unprepared.get(job.method)


class JobRunner:
    """Runs one run's jobs. It keeps the last scene, whose features then serve every method."""

    def __init__(self) -> None:
        self._scene: LoadedScene | None = None
        self._fuse = MethodRunner()

    def __call__(self, job: Job) -> Outcome:
        sources = self.begin(job)
        if isinstance(sources, Outcome):
            return sources
        fused = self._fuse(job, sources.images)
        return fused if isinstance(fused, Outcome) else self.finish(job, fused)

    def begin(self, job: Job) -> Unfused | Outcome:
        """Load a job's sources. A job with no method to run is done at once."""
        try:
            scene = self._load(job)
            if job.saves_sources and job.folder:
                scene.save_sources(job.folder)
        except FAULTS as error:
            return job.failed(describe_error(error))
        return Unfused(scene.images) if job.fuser else self.finish(job, None)

    def finish(self, job: Job, fused: Fused | None) -> Outcome:
        """Save and score a job's image."""
        try:
            outcome = _save_and_score(job, self._held(job) or self._load(job), fused)
        except FAULTS as error:
            outcome = job.failed(describe_error(error))
        return outcome._replace(cost=fused.cost if fused else None)

    def rehearse(self, job: Job) -> None:
        """Try a job's method and metrics on a corner of its scene, and keep no result."""
        with suppress(*FAULTS):  # The job itself will report what is wrong.
            scene = self._load(job)
            self._fuse.prepare(job, scene.images)
            for metric in job.metrics:
                side = max(metric.min_side, _WARM_UP_SIDE)
                corners = [
                    Picture(each.pixels[:side, :side], "") for each in scene.compared_with(metric)
                ]
                metric.score(corners[0], corners, job.suite.color(metric.name))

    def _held(self, job: Job) -> LoadedScene | None:
        return self._scene if self._scene and self._scene.name == job.scene.name else None

    def _load(self, job: Job) -> LoadedScene:
        if scene := self._held(job):
            if job.fuser and not job.suite.preprocess:
                require_memory(scene.files.headers, job.fuser)
            return scene
        self._scene = None  # Free it before the next is loaded.
        _require_memory(job, headers := Headers(job.scene.sources))
        self._scene = LoadedScene(job.scene, headers, job.task, job.suite, job.white, job.area)
        return self._scene


def _require_memory(job: Job, headers: Headers) -> None:
    if job.suite.preprocess:  # Which decides the size of all that follows.
        require_memory_to_score(headers, {})
    else:
        colors = {metric: job.suite.color(metric.name) for metric in job.metrics}
        require_memory_to_score(headers, colors, job.fuser)


def _prepare(job: Job, fuser: Fuser, images: list[Image]) -> Outcome | None:
    try:
        fuser.prepare()
    except FAULTS as error:
        return job.failed(describe_error(error), offline=isinstance(error, DownloadError))
    _warm_up(fuser, images)
    return None


def _warm_up(fuser: Fuser, images: list[Image]) -> None:
    """Fuse a corner of the scene, so that no time includes importing and compiling."""
    side = max(fuser.min_side, _WARM_UP_SIDE)
    for window in (np.s_[:side, :side], np.s_[:]):  # The whole, if the method refuses so little.
        with suppress(*FAULTS):  # The job itself will report what is wrong.
            apply_fuser(fuser, [image[window] for image in images])
            return


def _save_and_score(job: Job, scene: LoadedScene, made: Fused | None) -> Outcome:
    record, focus_map = None, None
    if made:
        record, stored, focus_map = _as_stored(made, scene)
    elif job.given:
        record, stored = _take(job.given, job, scene)
    else:
        stored, focus_map = _saved(job, scene)
    # Score what the file holds, so that scoring it again later gives the same numbers.
    fused = scene.picture(scene.files.from_file_scale(stored), "the fused image", job.crop)
    _require_fair_color(job, fused, scene)
    if job.folder:
        profile = scene.files.headers.profile
        image_path, map_path, preview = layout.picture_paths(job.folder, job.method, scene.name)
        if record:
            write_image(image_path, stored, profile)
            record = record._replace(checksum=sha256_of(image_path))
            if focus_map is not None:
                write_image(map_path, focus_map)
        # The report shows what was scored. A browser would show 12-bit values as nearly black.
        if (job.area or scene.files.white < FULL_WHITE) and (record or not preview.exists()):
            write_image(preview, fused.pixels, profile)
    decision = None if focus_map is None else scene.picture(focus_map, "the method's focus map")
    scores = {
        metric.name: _score(metric, decision if metric.sources == "map" else fused, job, scene)
        for metric in job.metrics
    }
    return Outcome(record, scores)


def _as_stored(fused: Fused, scene: LoadedScene) -> tuple[FusionRecord, Image, Image | None]:
    record, (image, focus_map) = FusionRecord(fused.seconds), fused.fusion
    if focus_map is not None:
        focus_map = map_to_picture(focus_map, len(scene.images))
    return record, scene.files.to_file_scale(image), focus_map


def _take(path: Path, job: Job, scene: LoadedScene) -> tuple[FusionRecord, Image]:
    _require_size(path, job, scene)
    return FusionRecord(origin=sha256_of(path)), read_result(path, scene.files)


def _require_size(path: Path, job: Job, scene: LoadedScene) -> None:
    shape = (job.crop.height, job.crop.width) if job.crop else scene.images[0].shape
    require_size(path, shape, _IF_CROPPED)


def _require_fair_color(job: Job, fused: Picture, scene: LoadedScene) -> None:
    sees_color = any(
        job.suite.color(metric.name) != "gray"
        and not metric.prefers_gray
        and metric.sources != "map"
        for metric in job.metrics
    )
    if sees_color and has_lost_color(fused.pixels, scene.images):
        raise InputError(
            "The result is gray but the sources have colour, so it would score lower than the same "
            "picture in colour. Pass --color gray to score every method in gray."
        )


def _saved(job: Job, scene: LoadedScene) -> tuple[Image, Image | None]:
    assert job.folder
    image_path, map_path, _ = layout.picture_paths(job.folder, job.method, job.scene.name)
    _require_size(image_path, job, scene)
    return read_image(image_path), read_image(map_path) if map_path.exists() else None


def _score(metric: Metric, result: Picture | None, job: Job, scene: LoadedScene) -> Score:
    if result is None or not has_references(job.scene, metric):
        return Score("not_applicable")
    try:
        value = metric.score(result, scene.compared_with(metric), job.suite.color(metric.name))
    except NotApplicableError:
        return Score("not_applicable")
    except Exception as error:
        return Score("failed", error=describe_error(error))
    return Score("undefined") if math.isnan(value) else Score("ok", value)
