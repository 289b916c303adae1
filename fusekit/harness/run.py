"""Compare methods on a data set."""

import logging
import math
import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fusekit.errors import InputError
from fusekit.harness.datasets import DatasetLike
from fusekit.harness.jobs import Job
from fusekit.harness.locking import claim
from fusekit.harness.methods import Methods
from fusekit.harness.plan import Folders, Plan, make_plan
from fusekit.harness.resume import enter_plan, remaining_jobs, reproductions, rescorings
from fusekit.picture import Color
from fusekit.plugin_host.metrics import MetricLike
from fusekit.results.local_paths import relative_to
from fusekit.results.results import Results
from fusekit.results.store import Store
from fusekit.suite import Suite
from fusekit.text import printable
from fusekit.typing import Device

if TYPE_CHECKING:
    from fusekit.harness.executors.local import Outcomes, Watcher

DEFAULT_TIMEOUT = 600
_ROUNDING = 1e-6  # A float32 network's score moves with the number of threads.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Executor:
    """Who does the jobs: a cluster, worker processes or, with neither, this process."""

    workers: int
    scheduler: str | None
    timeout: float

    def __post_init__(self) -> None:
        if self.workers < 0 or not self.timeout > 0:
            raise InputError(
                f"workers must be 0 or more and timeout above 0: {self.workers}, {self.timeout}."
            )
        if self.workers and self.scheduler:
            raise InputError("A scheduler has its own workers. Give one or the other.")


def run(
    methods: Methods = (),
    dataset: DatasetLike | None = None,
    *,
    suite: Suite | str | None = None,
    metrics: Iterable[MetricLike] = (),
    results: Folders | None = None,
    task: str | None = None,
    limit: int | None = None,
    scenes: Iterable[str] = (),
    common: bool = False,
    color: Color | None = None,
    white: int | None = None,
    workers: int = 0,
    scheduler: str | None = None,
    device: Device | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> Results:
    """Fuse every scene with every method, and score the results.

    Parameters
    ----------
    methods
        Names such as ``"dwt:levels=1"`` or ``"all"``, Fuser objects, or functions of a `Stack`.
        ``"Ours=dwt:levels=1"`` gives one a label of your own, and so does a dict.
    dataset
        A name from ``fusekit list datasets``, a folder, a Dataset or a list of `Scene` objects.
        The default is the demo set.
    suite
        The preprocessing, metrics and colour rules. The default is the task's.
    metrics
        Use these instead of the suite's: ids, ``FILE.py:NAME``, or functions under ``@metric``.
    results
        Folders of images that other programs made, by label. They are scored beside the methods.
    task
        A name from ``fusekit list tasks``, where neither the data set nor the methods tell.
    limit
        Use only the first scenes.
    scenes
        Use only the scenes of these names.
    common
        Where `results` are cropped or lack a scene, score every method on what all of them cover.
    color
        Score RGB as the mean of its "channels", as "gray", or with the channels "side_by_side".
        The default is the suite's rule.
    white
        The level that stands for white in 16-bit sources, such as 4095 for a 12-bit camera.
    workers
        The number of worker processes. With 0 the jobs run in this process, where a crash or a
        hang cannot be survived.
    scheduler
        The address of a Dask scheduler, whose workers then do the jobs.
    device
        For the methods that run a network.
    timeout
        Seconds after which a worker's job is stopped and recorded as failed.
    out
        The run folder. What it already holds is not computed again. With None, nothing is written.
    progress
        Show a progress bar.

    Returns
    -------
    Results
        A job that fails raises nothing: it is logged, and listed in `Results.failures`.

    Examples
    --------
    >>> results = run(["mean", "mertens"], "demo_exposure", metrics=["qabf"], limit=1)
    >>> list(results.summary), results.failures
    (['mean', 'mertens'], [])
    """
    executor = Executor(workers, scheduler, timeout)
    plan = make_plan(
        methods,
        dataset,
        suite=suite,
        metrics=metrics,
        task=task,
        limit=limit,
        scenes=scenes,
        common=common,
        device=device,
        results=results,
        color=color,
        white=white,
    )
    scored = execute(plan, None if out is None else Path(out), executor, progress)
    for failure in scored.failures:
        log.error(printable(failure, keep="\n"))
    return scored


def execute(plan: Plan, folder: Path | None, executor: Executor, progress: bool) -> Results:
    from fusekit.report.export import export

    with claim(folder) as store:
        plan = enter_plan(plan, store, folder)
        try:
            if folder:
                _drop_what_is_not_reproduced(plan, store, folder, executor)
            groups = remaining_jobs(plan, store, folder)
            if folder and groups and store.count_images():  # In case this run is killed.
                export(Results.from_store(store, folder), folder)
            _work(groups, plan, store, executor, progress)
        finally:  # After Ctrl-C too, the tables must not show what the store no longer holds.
            results = Results.from_store(store, folder)
            if folder:
                export(results, folder)
    return results


def _drop_what_is_not_reproduced(
    plan: Plan, store: Store, folder: Path, executor: Executor
) -> None:
    checksums, values = reproductions(plan, store, folder), rescorings(plan, store, folder)
    if not (groups := [[job] for job in (*checksums, *values)]):
        return
    with closing(_outcomes(groups, executor, lambda _: None, store)) as outcomes:
        for job, outcome in outcomes:
            if job in values:
                ((name, score),) = outcome.scores.items()
                if not math.isclose(score.value, values[job], rel_tol=_ROUNDING):
                    log.info("%s no longer gives its stored score, so all are redone.", name)
                    store.drop_scores("metric", name)
            elif not outcome.fusion or outcome.fusion.checksum != checksums[job]:
                log.info(
                    "%s no longer gives its stored picture, so all its scenes are redone.", job
                )
                store.drop_fusions_of(job.method)


def _work(
    groups: Sequence[Sequence[Job]], plan: Plan, store: Store, executor: Executor, progress: bool
) -> None:
    from fusekit.harness.progress import progress_bar

    total, skipped = sum(map(len, groups)), {}
    if not total:
        return
    if done := store.count_images():
        log.info("Keeping %d stored fusion(s); %d job(s) remain.", done, total)
    folders = [plan.data_folder, *(each.folder.parent for each in plan.outside.values())]
    shortened = partial(relative_to, list(filter(None, folders)))
    with (
        progress_bar(total, progress) as bar,
        closing(_outcomes(groups, executor, bar.watch, store)) as outcomes,
    ):
        for job, outcome in outcomes:
            store.record(job.scene.name, job.method, outcome.with_errors(shortened))
            if outcome.offline and outcome.fusion and job.method in plan.optional:
                skipped[job.method] = outcome.fusion.error
            bar.advance()
    for method, reason in skipped.items():
        log.warning("Skipped %s. %s", method, reason)
        store.drop_failures_of(method)


def _outcomes(
    groups: Sequence[Sequence[Job]], executor: Executor, watch: "Watcher", store: Store
) -> "Outcomes":
    from fusekit.harness.executors.local import run_here, run_in_workers

    if executor.scheduler:
        from fusekit.harness.executors.cluster import connect

        with connect(executor.scheduler, executor.timeout) as cluster:
            yield from cluster.outcomes(groups, watch)
            *earlier, command = store.facts["commands"]
            store.note(commands=[*earlier, {**command, "workers": cluster.machines()}])
    elif executor.workers:
        workers = min(executor.workers, sum(map(len, groups)))
        yield from run_in_workers(groups, watch, workers, executor.timeout)
    else:
        yield from run_here(groups, watch)
