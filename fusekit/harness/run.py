"""Compare methods on a data set."""

import logging
import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fusekit.errors import InputError
from fusekit.fuser import Device, Task
from fusekit.harness.claim import claim
from fusekit.harness.jobs import Job
from fusekit.harness.ledger import enter_plan, remaining_jobs
from fusekit.harness.plan import DatasetLike, Folders, Methods, MetricLike, Plan, make_plan
from fusekit.harness.results import Results
from fusekit.harness.store import Store
from fusekit.suite import Suite

if TYPE_CHECKING:
    from fusekit.harness.workers import Outcomes, Watcher

DEFAULT_TIMEOUT = 600

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Crew:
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
    task: Task | None = None,
    limit: int | None = None,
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
        A dict gives each a label of your own.
    dataset
        A name from ``fusekit list datasets``, a folder or a Dataset. The default is the demo set.
    suite
        The preprocessing, metrics and colour rules. The default is the task's.
    metrics
        Use these instead of the suite's.
    results
        Folders of images that other programs made, by label. They are scored beside the methods.
    task
        ``"exposure"`` or ``"focus"``, where neither the data set nor the methods tell.
    limit
        Use only the first scenes.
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
    """
    crew = Crew(workers, scheduler, timeout)
    plan = make_plan(methods, dataset, suite, metrics, task, limit, device, results or {})
    scored = execute(plan, None if out is None else Path(out), crew, progress)
    for failure in scored.failures:
        log.error(failure)
    return scored


def execute(plan: Plan, folder: Path | None, crew: Crew, progress: bool) -> Results:
    from fusekit.report.export import export

    with claim(folder) as store:
        plan = enter_plan(plan, store, folder)
        try:
            _work(remaining_jobs(plan, store, folder), plan, store, crew, progress)
        finally:  # After Ctrl-C too, the tables must not show what the store no longer holds.
            results = Results.from_store(store, folder)
            if folder:
                export(results, folder)
    return results


def _work(
    groups: Sequence[Sequence[Job]], plan: Plan, store: Store, crew: Crew, progress: bool
) -> None:
    from fusekit.harness.progress import progress_bar

    total, skipped = sum(map(len, groups)), {}
    if not total:
        return
    if done := store.count_images():
        log.info("Keeping %d stored fusion(s); %d job(s) remain.", done, total)
    with (
        progress_bar(total, progress) as bar,
        closing(_outcomes(groups, crew, bar.watch, store)) as outcomes,
    ):
        for job, outcome in outcomes:
            store.record(job.scene.name, job.method, outcome)
            if outcome.offline and outcome.fusion and job.method in plan.optional:
                skipped[job.method] = outcome.fusion.error
            bar.advance()
    for method, reason in skipped.items():
        log.warning("Skipped %s. %s", method, reason)
        store.drop_failures_of(method)


def _outcomes(
    groups: Sequence[Sequence[Job]], crew: Crew, watch: "Watcher", store: Store
) -> "Outcomes":
    from fusekit.harness.workers import run_here, run_in_workers

    if crew.scheduler:
        from fusekit.harness.cluster import connect

        with connect(crew.scheduler, crew.timeout) as cluster:
            yield from cluster.outcomes(groups, watch)
            *earlier, command = store.facts["commands"]
            store.note(commands=[*earlier, {**command, "workers": cluster.machines()}])
    elif crew.workers:
        workers = min(crew.workers, sum(map(len, groups)))
        yield from run_in_workers(groups, watch, workers, crew.timeout)
    else:
        yield from run_here(groups, watch)
