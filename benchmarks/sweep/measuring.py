"""Time one subject in processes of its own, under a cap on CPU time and on memory. Linux only."""

import os
import re
import resource
import shlex
import signal
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from benchmarks.bench import command_cost, seconds
from benchmarks.sweep.growth import Figures, Taken, reason_to_skip, superlinear
from benchmarks.sweep.stacks import Point
from benchmarks.sweep.subjects import Subject, subjects

# Such a case is what the sweep is for, however long it takes.
_CAPS_FOR_LONG_LARGE_STACKS = 10


class Caps(NamedTuple):
    """What one case may take."""

    seconds: int
    gigabytes: float

    def seconds_for(self, point: Point) -> int:
        is_both = point.frames > 2 and point.megapixels > 1
        return self.seconds * (_CAPS_FOR_LONG_LARGE_STACKS if is_both else 1)


def measure(subject: Subject, caps: Caps) -> Figures:
    """Time the first call ever, the first call of a later process, and then each point."""
    smallest = subject.points[0]
    with tempfile.TemporaryDirectory() as kernels, ExitStack() as processes:
        os.environ["NUMBA_CACHE_DIR"] = kernels

        def new_process() -> tuple[Executor, Taken | str]:
            processes.close()
            process = processes.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
            return process, _case(process, subject, smallest, caps)

        figures: Figures = {"first use": new_process()[1]}
        process, figures["cold"] = new_process()
        last = figures["cold"]
        for point in subject.points:
            if reason := reason_to_skip(figures, point, caps.seconds_for(point)):
                figures[point] = reason
                continue
            if isinstance(last, str):  # The process may have ended with that case.
                process, _ = new_process()
            figures[point] = last = _case(process, subject, point, caps)
            # It may have been the first to need some kernel.
            if any(superlinear(figures, point, subject.power_of_frames)):
                figures[point] = last = _case(process, subject, point, caps)
    return figures


def _case(process: Executor, subject: Subject, point: Point, caps: Caps) -> Taken | str:
    try:
        return process.submit(_take, subject[:2], point, caps).result()
    except MemoryError:
        return f"cut off at {caps.gigabytes:g} GB"
    except BrokenExecutor:
        return f"cut off at {caps.seconds_for(point)} s, or crashed"
    except (Exception, SystemExit) as error:
        print(f"{subject.name} on {point}: {error}", file=sys.stderr)
        is_late = re.search("SIGXCPU|CPU time limit", str(error))
        return f"cut off at {caps.seconds_for(point)} s" if is_late else "FAILED"


def _take(key: tuple[str, str], point: Point, caps: Caps) -> Taken:
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_DATA, int(caps.gigabytes * 1e9))
    subject = next(each for each in subjects() if each[:2] == key)
    with tempfile.TemporaryDirectory() as folder:
        work = subject.build(point, Path(folder))
        if not isinstance(work, str):
            return _take_call(work, caps.seconds_for(point))
        program = f"PYTHONPYCACHEPREFIX= {shlex.quote(sys.executable)} -m fusekit"
        line = f"ulimit -S -t {caps.seconds_for(point)}; {program} {work}"
        started, cost = _user_seconds(), command_cost(line, Path(folder))
    return Taken(_user_seconds() - started, cost.mebibytes * 2**20 / 1e9)


def _take_call(call: Callable[[], object], most_seconds: int) -> Taken:
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak to what is held now.
    signal.setitimer(signal.ITIMER_VIRTUAL, most_seconds)  # Its signal ends the process.
    spent = seconds(call, _user_seconds)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return Taken(spent, int(peak) * 1024 / 1e9)


def _user_seconds() -> float:
    """Leave out system time: a virtual machine can charge 30 times as much for untouched memory."""
    whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    return sum(resource.getrusage(who).ru_utime for who in whose)


def _limit(kind: int, most: int) -> None:
    resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))
