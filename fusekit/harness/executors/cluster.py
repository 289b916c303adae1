"""Run jobs on a Dask cluster."""

import logging
import math
import queue
import secrets
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache, lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from fusekit.errors import FusekitError, InputError
from fusekit.harness.executors import transfer
from fusekit.harness.executors.local import TICK_SECONDS, Outcomes, Watcher
from fusekit.harness.executors.transfer import Files, RemoteJob
from fusekit.harness.jobs import Job
from fusekit.harness.provenance import machine
from fusekit.plugin_host.faults import describe_error
from fusekit.results.records import Outcome
from fusekit.spans import keep_freed_memory

try:
    import distributed
    from distributed.protocol import pickle
except ImportError as error:
    raise InputError(
        "A scheduler needs Dask, which is fusekit's cluster extra: pip install 'dask[distributed]'"
    ) from error

_CONNECT_SECONDS = 10
# Enough jobs wait at the scheduler to keep each thread busy, and to make an adaptive cluster grow.
_JOBS_PER_THREAD, _FEWEST_JOBS = 2, 8
_INPUTS_KEPT = 128
_ALL_PAUSED = (
    "Every Dask worker stayed paused near its memory limit for the time limit of {:g} s "
    "(see --timeout). Restart them with a higher --memory-limit, and repeat the command."
)

log = logging.getLogger(__name__)


@contextmanager
def connect(address: str, timeout: float) -> Iterator["Cluster"]:
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    try:
        yield Cluster(client, timeout)
    finally:
        client.close()


class Cluster:
    """One run's use of a scheduler, which gives a lost worker's jobs to another."""

    def __init__(self, client: distributed.Client, timeout: float) -> None:
        self._client, self._timeout, self._run = client, timeout, secrets.token_hex(8)
        self._shared_option = cache(self._share)
        self._shared_input = lru_cache(_INPUTS_KEPT)(self._share)
        self._warned_of: set[str] = set()
        self._all_paused_since = math.inf

    def outcomes(self, groups: Iterable[Sequence[Job]], watch: Watcher) -> Outcomes:
        if not self._threads():
            log.info("The scheduler has no workers yet. Waiting for them.")
        suspects = []
        for job, outcome in self._run_all(chain.from_iterable(groups), watch):
            if outcome:
                yield job, outcome
            else:
                suspects.append(job)
        # Dask blames every job that a dying worker held. Alone, only the culprit fails again.
        for suspect in suspects:
            for job, outcome in self._run_all(iter([suspect]), watch):
                yield job, outcome or job.crashed()

    def machines(self) -> list[dict[str, Any]]:
        """Describe each kind of machine among the workers."""
        found = self._client.run(machine, on_error="ignore").values()
        return list({repr(each): each for each in found}.values())

    def _run_all(self, jobs: Iterator[Job], watch: Watcher) -> Iterator[tuple[Job, Outcome | None]]:
        """Yield outcomes as they come, and None for a job whose workers kept dying."""
        sent: dict[distributed.Future[Any], tuple[Job, float]] = {}
        done: queue.SimpleQueue[distributed.Future[Any]] = queue.SimpleQueue()
        while True:
            room = max(_JOBS_PER_THREAD * self._threads(), _FEWEST_JOBS) - len(sent)
            for job in islice(jobs, max(room, 0)):
                try:
                    future = self._submit(job)
                except Exception as error:
                    yield job, job.unsendable(error)
                else:
                    sent[future] = job, time.monotonic()
                    future.add_done_callback(done.put)
                room -= 1
            if not sent and room > 0:
                return
            watch({job: time.monotonic() - since for job, since in sent.values()})
            try:
                future = done.get(timeout=TICK_SECONDS if sent else 0)
            except queue.Empty:
                stalled = self._stalled_workers()
                if time.monotonic() - self._all_paused_since > self._timeout:
                    for job in chain([job for job, _ in sent.values()], jobs):
                        yield job, job.failed(_ALL_PAUSED.format(self._timeout))
                    return
                if stalled and self._all_paused_since == math.inf:
                    again = [sent.pop(each)[0] for each in self._take_back(sent, stalled)]
                    jobs = chain(again, jobs) if again else jobs
            else:
                if future in sent:  # Else it was taken back.
                    job, since = sent.pop(future)
                    if since > self._all_paused_since:  # So a worker has resumed.
                        self._all_paused_since = math.inf
                    yield job, self._collect(job, future)

    def _stalled_workers(self) -> set[str]:
        """Find the workers that start no job, as they are near their memory limit, and run none."""
        with _needing_scheduler():
            workers = self._client.scheduler_info(n_workers=-1).get("workers", {})
        paused = {name for name, worker in workers.items() if worker["status"] == "paused"}
        for name in paused - self._warned_of:
            log.warning("The Dask worker %s has paused near its memory limit.", name)
        self._warned_of |= paused
        if paused and len(paused) == len(workers):
            self._all_paused_since = min(self._all_paused_since, time.monotonic())
        else:
            self._all_paused_since = math.inf
        counts = {name: workers[name]["metrics"].get("task_counts", {}) for name in paused}
        return {name for name in paused if not counts[name].get("executing")}

    def _take_back(
        self, futures: Iterable["distributed.Future[Any]"], stalled: set[str]
    ) -> list["distributed.Future[Any]"]:
        """Cancel the jobs that may wait for a stalled worker, since Dask leaves them with it."""
        with _needing_scheduler():
            held = self._client.processing()
            if not any(self._run in str(key) for name in stalled for key in held.get(name, ())):
                return []
            moving = {key for name in held.keys() - stalled for key in held[name]}
            waiting = [each for each in futures if each.key not in moving and not each.done()]
            self._client.cancel(waiting)
        self._forget_files()  # What the worker holds may be a file's task.
        return waiting

    def _forget_files(self) -> None:
        self._shared_option.cache_clear()
        self._shared_input.cache_clear()

    def _threads(self) -> int:
        with _needing_scheduler():
            if self._client.status == "running":
                return sum(self._client.nthreads().values())
        raise _scheduler_lost()

    def _submit(self, job: Job) -> "distributed.Future[Any]":
        remote = RemoteJob(self._run, pickle.dumps(job), transfer.packages_of(job), self._timeout)
        options = list(map(self._shared_option, transfer.option_paths(job).values()))
        inputs = list(map(self._shared_input, transfer.input_paths(job)))
        return self._send(_work, remote, options, inputs, transfer.pack_saved(job))

    def _share(self, path: Path) -> "distributed.Future[Files]":
        # A task, since data that was scattered is lost with the worker that holds it.
        return self._send(dict, transfer.pack(path))

    def _send(self, function: Any, *arguments: object) -> "distributed.Future[Any]":
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            key = f"{function.__name__}-{self._run}{secrets.token_hex(8)}"
            return self._client.submit(function, *arguments, key=key)

    def _collect(self, job: Job, future: "distributed.Future[Any]") -> Outcome | None:
        try:
            outcome, pictures = future.result()
        except distributed.KilledWorker:
            self._forget_files()  # The blame may have fallen on a file's task.
            return None
        except CancelledError as error:
            raise _scheduler_lost() from error
        except Exception as error:
            return job.failed(describe_error(error))
        transfer.unpack_pictures(pictures, job)
        return outcome


def _work(
    remote: RemoteJob, options: list[Files], inputs: list[Files], saved: Files
) -> tuple[Outcome, Files]:
    keep_freed_memory()
    scratch = distributed.get_worker().local_directory
    return transfer.run_remote_job(remote, scratch, options, inputs, saved)


@contextmanager
def _needing_scheduler() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _scheduler_lost() from error


def _scheduler_lost() -> FusekitError:
    return FusekitError("The Dask scheduler was lost. Repeat the command to resume the run.")
