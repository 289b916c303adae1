"""Compare methods on a data set."""

import logging
import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

from fusekit.errors import InputError
from fusekit.fuser import Device, Task
from fusekit.harness.jobs import Job
from fusekit.harness.ledger import claim, enter_plan, remaining_jobs
from fusekit.harness.plan import DatasetLike, Methods, MetricLike, Plan, make_plan
from fusekit.harness.results import Results
from fusekit.harness.store import Store
from fusekit.suite import Suite

DEFAULT_TIMEOUT = 600

log = logging.getLogger(__name__)


def run(
    methods: Methods,
    dataset: DatasetLike | None = None,
    *,
    suite: Suite | str | None = None,
    metrics: Iterable[MetricLike] = (),
    task: Task | None = None,
    limit: int | None = None,
    workers: int = 0,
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
    task
        ``"exposure"`` or ``"focus"``, where neither the data set nor the methods tell.
    limit
        Use only the first scenes.
    workers
        The number of worker processes. With 0 the jobs run in this process, where a crash or a
        hang cannot be survived.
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
    if workers < 0 or not timeout > 0:
        raise InputError(
            f"workers must be 0 or more and timeout above 0: got {workers}, {timeout}."
        )
    plan = make_plan(methods, dataset, suite, metrics, task, limit, device)
    results = execute(plan, None if out is None else Path(out), workers, timeout, progress)
    for failure in results.failures:
        log.error(failure)
    return results


def execute(
    plan: Plan, folder: Path | None, workers: int, timeout: float, progress: bool
) -> Results:
    from fusekit.report.export import export

    with claim(folder) as store:
        plan = enter_plan(plan, store, folder)
        try:
            if groups := remaining_jobs(plan, store, folder):
                _work(groups, plan, store, workers, timeout, progress)
        finally:  # After Ctrl-C too, the tables must not show what the store no longer holds.
            results = Results.from_store(store, folder)
            if folder:
                export(results, folder)
    return results


def _work(
    groups: Sequence[Sequence[Job]],
    plan: Plan,
    store: Store,
    workers: int,
    timeout: float,
    progress: bool,
) -> None:
    from fusekit.harness.progress import progress_bar
    from fusekit.harness.workers import run_here, run_in_workers

    total, skipped = sum(map(len, groups)), {}
    if done := sum(len(store.fusions(scene.name)) for scene in plan.scenes):
        log.info("Keeping %d stored fusion(s); %d job(s) remain.", done, total)
    with progress_bar(total, progress) as bar:
        if workers:
            outcomes = run_in_workers(groups, bar.watch, min(workers, total), timeout)
        else:
            outcomes = run_here(groups, bar.watch)
        with closing(outcomes):
            for job, outcome in outcomes:
                store.record(job.scene.name, job.method, outcome)
                if outcome.offline and outcome.fusion and job.method in plan.optional:
                    skipped[job.method] = outcome.fusion.error
                bar.advance()
    for method, reason in skipped.items():
        log.warning("Skipped %s. %s", method, reason)
        store.drop_failures_of(method)
