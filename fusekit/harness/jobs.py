"""One job: fuse one scene with one method, save the result and score it."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fusekit.dataset import Scene
from fusekit.errors import DownloadError
from fusekit.fuser import Fuser
from fusekit.fusion.apply import Fusion, apply_fuser
from fusekit.fusion.memory import require_memory, require_memory_to_score
from fusekit.harness.areas import Area
from fusekit.harness.costs import cost_of
from fusekit.harness.job_scoring import save_and_score
from fusekit.harness.loaded_scene import LoadedScene
from fusekit.image.arrays import Image
from fusekit.image.io.headers import Headers
from fusekit.metric import Metric
from fusekit.nn.fuser import forget_networks
from fusekit.picture import Picture
from fusekit.plugin_host.faults import FAULTS, describe_error
from fusekit.results.records import Cost, FusionRecord, Outcome, Score
from fusekit.suite import Suite
from fusekit.task import Task

_WARM_UP_SIDE = 64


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
            outcome = save_and_score(job, self._held(job) or self._load(job), fused)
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
