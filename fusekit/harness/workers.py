"""Run jobs in worker processes, so that one that crashes or hangs takes no other with it."""

import math
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import TypeAlias

from fusekit.harness.jobs import Job, JobRunner
from fusekit.harness.records import Outcome
from fusekit.threads import thread_count

Watcher: TypeAlias = Callable[[dict[Job, float]], None]
"""Is told, about twice a second, for how many seconds each job has been running."""

Outcomes: TypeAlias = Generator[tuple[Job, Outcome], None, None]

TICK_SECONDS = 0.5


def run_here(groups: Iterable[Sequence[Job]], watch: Watcher) -> Outcomes:
    runner = JobRunner()
    for group in groups:
        for job in group:
            watch({job: 0})
            yield job, runner(job)


def run_in_workers(
    groups: Iterable[Sequence[Job]], watch: Watcher, workers: int, timeout: float
) -> Outcomes:
    """Yield outcomes as they come. A group, which is one scene's jobs, stays with one worker."""
    waiting = iter(groups)
    slots = [_Slot(threads=max(thread_count() // workers, 1)) for _ in range(workers)]

    def feed(slot: _Slot) -> None:
        slot.queue = slot.queue or deque(next(waiting, ()))
        if slot.queue:
            slot.start(slot.queue.popleft())
        elif longest := max((other.queue for other in slots), key=len):
            slot.start(longest.pop())

    try:
        for slot in slots:
            feed(slot)
        while busy := {slot: slot.job for slot in slots if slot.job}:
            watch({job: slot.seconds for slot, job in busy.items()})
            wait([slot.future for slot in busy], TICK_SECONDS, FIRST_COMPLETED)
            for slot, job in busy.items():
                if outcome := slot.collect(job, timeout):
                    yield job, outcome  # Stored first, so that a kill costs one job a worker.
                    feed(slot)
    finally:
        for slot in slots:
            slot.stop()


class _Slot:
    """One worker with a pool of its own: a crash breaks a pool and fails all that it holds."""

    def __init__(self, threads: int) -> None:
        self.queue: deque[Job] = deque()
        self.job: Job | None = None
        self.future: Future[Outcome] = Future()
        self._threads = threads
        self._pool: ProcessPoolExecutor | None = None
        self._process: multiprocessing.process.BaseProcess | None = None
        self._started = 0.0

    @property
    def seconds(self) -> float:
        return max(time.monotonic() - self._started, 0)

    def start(self, job: Job) -> None:
        self.job, self._started = job, math.inf  # A worker's start-up is not the job's time.
        if self._pool:
            with suppress(BrokenExecutor):  # It was killed between two jobs.
                self.future, self._started = self._pool.submit(_run_job, job), time.monotonic()
                return
            self.stop()
        others = set(multiprocessing.active_children())
        spawn = multiprocessing.get_context("spawn")  # torch does not survive a fork.
        self._pool = ProcessPoolExecutor(1, spawn, _become_worker)
        threads = str(self._threads)
        with _environment(OMP_NUM_THREADS=threads, OPENCV_FOR_THREADS_NUM=threads):
            booted = self._pool.submit(int)
        booted.add_done_callback(lambda _: setattr(self, "_started", time.monotonic()))
        self.future = self._pool.submit(_run_job, job)
        self._process = next(iter(set(multiprocessing.active_children()) - others), None)

    def collect(self, job: Job, timeout: float) -> Outcome | None:
        """Return the job's outcome, or None while it may still finish."""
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


def _become_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


_runner = JobRunner()


def _run_job(job: Job) -> Outcome:
    return _runner(job)
