"""Workers share out the compiling of kernels, through numba's cache."""

from collections import Counter
from importlib import import_module
from pathlib import Path

import filelock

from fusekit.harness.executors.local import _WorkerPool
from fusekit.harness.plan import make_plan
from fusekit.harness.resume import enter_plan, remaining_jobs
from fusekit.results.store import open_store


def test_each_built_in_method_and_metric_is_rehearsed_once_before_the_jobs(brackets):
    plan = make_plan(["mean", lambda stack: stack[0]], brackets, metrics=["sd", "en", "ag"])
    with open_store(None) as store:
        groups = remaining_jobs(enter_plan(plan, store, None), store, None)
    pool, started = _WorkerPool(groups, workers=2), []
    for worker in pool.processes:
        worker.start = spy(worker.start, started)

    try:
        outcomes = list(pool.outcomes(lambda _: None, timeout=600))
    finally:
        for worker in pool.processes:
            worker.stop()

    assert started[:4] == [["mean"], ["sd"], ["en"], ["ag"]]
    assert len(started) == 4 + len(outcomes) == 4 + 2 * 3
    assert Counter(len(outcome.scores) for _, outcome in outcomes) == {3: 6}


def spy(start, started):
    def noting(step, job):
        started.append([metric.name for metric in job.metrics] or [job.method])
        start(step, job)

    return noting


def test_a_kernel_is_saved_only_while_no_other_process_saves_one(tmp_path, monkeypatch):
    (tmp_path / "doubling.py").write_text(
        "from fusekit.jit import kernel\n@kernel\ndef double(x):\n    return 2 * x"
    )
    monkeypatch.syspath_prepend(tmp_path)
    double, saved_before = import_module("doubling").double, []

    class Lock(filelock.FileLock):
        def __enter__(self):
            saved_before.append(len(list(Path(self.lock_file).parent.glob("*.nbc"))))
            return super().__enter__()

    monkeypatch.setattr(filelock, "FileLock", Lock)

    assert (double(1), double(1.5)) == (2, 3)
    assert saved_before == [0, 1]
