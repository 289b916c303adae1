"""A process that takes one step of a job at a time, and is replaced if it crashes or hangs."""

import math
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeAlias

from fusekit.harness.executors import main_script
from fusekit.harness.executors.pickling import JobPickler, PickledJob, loads
from fusekit.harness.jobs import Fused, Job, Unfused
from fusekit.results.records import Outcome

StepResult: TypeAlias = Unfused | Fused | Outcome


class WorkerProcess:
    """One worker with a pool of its own: a crash breaks a pool and fails all that it holds."""

    def __init__(self, threads: int) -> None:
        self.job: Job | None = None
        self.future: Future[StepResult] = Future()
        self._threads = threads
        self._pool: ProcessPoolExecutor | None = None
        self._process: multiprocessing.process.BaseProcess | None = None
        self._pickler = JobPickler()
        self._started = 0.0

    @property
    def seconds(self) -> float:
        return max(time.monotonic() - self._started, 0)

    def start(self, step: Callable[..., StepResult], job: Job, *arguments: object) -> None:
        self.job, self._started = job, math.inf  # A worker's start-up is not the job's time.
        if self._pool:
            with suppress(BrokenExecutor):  # It was killed between two jobs.
                self.future = self._submit(self._pool, step, job, arguments)
                self._started = time.monotonic()
                return
            self.stop()
        others = set(multiprocessing.active_children())
        spawn = multiprocessing.get_context("spawn")  # torch does not survive a fork.
        self._pool = ProcessPoolExecutor(1, spawn, _become_worker)
        threads = str(self._threads)
        with (
            _environment(OMP_NUM_THREADS=threads, OPENCV_FOR_THREADS_NUM=threads),
            main_script.hidden_unless_guarded(),
        ):
            booted = self._pool.submit(int)
        booted.add_done_callback(lambda _: setattr(self, "_started", time.monotonic()))
        self.future = self._submit(self._pool, step, job, arguments)
        self._process = next(iter(set(multiprocessing.active_children()) - others), None)

    def collect(self, job: Job, timeout: float) -> StepResult | None:
        """Return the step's result, or None while it may still finish."""
        if not self.future.done() and self.seconds < timeout:
            return None
        self.job = None
        if not self.future.done():
            self.stop()
            return job.timed_out(timeout)
        try:
            return self.future.result()
        except BrokenExecutor:
            self.stop()
            return job.crashed()
        except Exception as error:
            return job.unsendable(error)

    def stop(self) -> None:
        if self._process:
            self._process.kill()
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        self._pool = self._process = None
        self._pickler = JobPickler()

    def _submit(
        self,
        pool: ProcessPoolExecutor,
        step: Callable[..., StepResult],
        job: Job,
        arguments: tuple[object, ...],
    ) -> Future[StepResult]:
        try:
            pickled = self._pickler.dumps(job)
        except Exception as error:
            failed: Future[StepResult] = Future()
            failed.set_exception(error)
            return failed
        return pool.submit(_take_step, step, pickled, *arguments)


@contextmanager
def _environment(**variables: str) -> Iterator[None]:
    """Set variables for a process that is being spawned: libraries read them as they load."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


def _take_step(step: Callable[..., StepResult], job: PickledJob, *arguments: object) -> StepResult:
    return step(loads(job), *arguments)


def _become_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
