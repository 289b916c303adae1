"""Run jobs in worker processes, so that one that crashes or hangs takes no other with it.

Methods that use a GPU all run in one further process, since each process would take a context and
a copy of every network there. The other workers read the sources for it, and score its results.
"""

import gc
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import replace
from itertools import chain
from typing import NamedTuple, TypeAlias

from fusekit.harness.executors.rehearsals import rehearsals_for
from fusekit.harness.executors.worker_process import WorkerProcess
from fusekit.harness.jobs import Fused, Job, JobRunner, MethodRunner, Unfused
from fusekit.nn.fuser import uses_gpu
from fusekit.results.records import Outcome
from fusekit.threads import thread_count

Watcher: TypeAlias = Callable[[dict[Job, float]], None]
"""Is told, about twice a second, for how many seconds each job has been running."""

Outcomes: TypeAlias = Generator[tuple[Job, Outcome], None, None]

TICK_SECONDS = 0.5
_MOST_GPU_THREADS = 4  # For the steps that a method takes on the host.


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
    pool = _WorkerPool(groups, workers)
    try:
        yield from pool.outcomes(watch, timeout)
    finally:
        for worker in pool.processes:
            worker.stop()


class _GpuRequest(NamedTuple):
    worker: WorkerProcess
    job: Job
    sources: Unfused


class _WorkerPool:
    def __init__(self, groups: Iterable[Sequence[Job]], workers: int) -> None:
        threads = max(thread_count() // workers, 1)
        first = next(groups := iter(groups), ())
        self._groups = chain([first], groups)
        self._rehearsals = deque(rehearsals_for(first))
        self._rehearsing: set[WorkerProcess] = set()
        self._queues = {WorkerProcess(threads): deque[Job]() for _ in range(workers)}
        self._gpu = WorkerProcess(min(thread_count(), _MOST_GPU_THREADS))
        self._requests: deque[_GpuRequest] = deque()  # The first is being fused.
        self.processes = [self._gpu, *self._queues]

    def outcomes(self, watch: Watcher, timeout: float) -> Outcomes:
        for worker in self._queues:
            self._feed(worker)
        while busy := {worker: worker.job for worker in self.processes if worker.job}:
            watch({job: worker.seconds for worker, job in busy.items()})
            wait([worker.future for worker in busy], TICK_SECONDS, FIRST_COMPLETED)
            for worker, job in busy.items():
                result = worker.collect(job, timeout)
                if result and worker in self._rehearsing:
                    self._rehearsing.remove(worker)
                    self._feed(worker)
                    continue
                if result and worker is self._gpu:
                    worker = self._requests.popleft().worker
                    if isinstance(result, Outcome) and _spoils_the_context(result):
                        self._gpu.stop()
                elif isinstance(result, Unfused):
                    self._requests.append(_GpuRequest(worker, job, result))
                self._feed_gpu()
                if isinstance(result, Fused):
                    worker.start(_finish, job, result)
                elif isinstance(result, Outcome):
                    yield job, result  # Stored first, so that a kill costs one job a worker.
                    self._feed(worker)

    def _feed(self, worker: WorkerProcess) -> None:
        step = _run if len(self._queues) == 1 else _run_up_to_the_gpu
        queue = self._queues[worker]
        if not queue:
            queue.extend(next(self._groups, ()))
        if self._rehearsals:
            job = self._rehearsals.popleft()
            if queue:  # The worker is about to load that scene anyway.
                job = replace(queue[0], method=job.method, fuser=job.fuser, metrics=job.metrics)
            self._rehearsing.add(worker)
            worker.start(_rehearse, job)
        elif queue:
            worker.start(step, queue.popleft())
        elif longest := max(self._queues.values(), key=len):
            worker.start(step, longest.pop())

    def _feed_gpu(self) -> None:
        if self._requests and not self._gpu.job:
            _, job, sources = self._requests[0]
            self._gpu.start(_fuse, job, sources)


def _spoils_the_context(outcome: Outcome) -> bool:
    """Tell a fault in a kernel, after which every CUDA call of that process fails."""
    return bool(outcome.fusion and "CUDA error" in outcome.fusion.error)


# What follows runs in the workers.
_job_runner, _method_runner = JobRunner(), MethodRunner()


def _rehearse(job: Job) -> Outcome:
    gc.disable()  # Searching the compiler's many objects for garbage takes a tenth of its time.
    try:
        _job_runner.rehearse(job)
    finally:
        gc.enable()
    return Outcome(None, {})


def _run(job: Job) -> Outcome:
    return _job_runner(job)


def _run_up_to_the_gpu(job: Job) -> Unfused | Outcome:
    return _job_runner.begin(job) if job.fuser and uses_gpu(job.fuser) else _job_runner(job)


def _fuse(job: Job, sources: Unfused) -> Fused | Outcome:
    return _method_runner(job, sources.images)


def _finish(job: Job, fused: Fused) -> Outcome:
    return _job_runner.finish(job, fused)
