"""What the benchmarks share: timing in turns, and handing speed ratios to ``gate.py``.

A script in this folder is gated once it calls `report`::

    ours, peer = least_times([fuse_with_fusekit, fuse_with_opencv])
    report("mertens against OpenCV", ours, peer)
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

LOG_VARIABLE = "FUSEKIT_BENCH_LOG"

# A child's peak memory counts its parent's at the fork, so a small process starts each command.
_STOPWATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1], shell=True, check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""

Call = Callable[[], object]
Clock = Callable[[], float]


class Ratio(NamedTuple):
    """How many times as fast as its peer something is, or why that was not measured."""

    name: str
    speed_up: float = 0.0
    target: float = 0.0
    lacking: str = ""


class Cost(NamedTuple):
    """What a command took."""

    seconds: float
    cpu_seconds: float
    mebibytes: float


def report(name: str, ours: float, peer: float, target: float = 0.0) -> None:
    """Hand two times to the gate. `target` is the least ``peer / ours``, whatever is recorded."""
    _log(Ratio(name, float(peer / ours), target))


def report_missing(name: str, lacking: str) -> None:
    """Say that a ratio cannot be measured, for want of a peer or of data."""
    print(f"Not measured: {name}. It needs {lacking}.", file=sys.stderr)
    _log(Ratio(name, lacking=lacking))


def _log(ratio: Ratio) -> None:
    if log := os.environ.get(LOG_VARIABLE):
        with Path(log).open("a", encoding="utf-8") as file:
            print(json.dumps(ratio), file=file)


def start_clock(one_thread: bool) -> Clock:
    """Return the wall clock, or hold fusekit and OpenCV to one thread and return the CPU's."""
    if not one_thread:
        return time.perf_counter
    import cv2

    os.environ["OMP_NUM_THREADS"] = "1"
    cv2.setNumThreads(1)
    return time.process_time


def seconds(call: Call, clock: Clock = time.perf_counter) -> float:
    started = clock()
    call()
    return clock() - started


def times_in_turns(
    calls: Sequence[Call], rounds: int = 3, clock: Clock = time.perf_counter, fill: float = 0.0
) -> list[tuple[float, ...]]:
    """Return each call's times. They take turns, so that a busy moment slows all alike.

    An untimed round warms up. Further rounds follow until the times add up to `fill` seconds.
    """
    for call in calls:
        call()
    times: list[list[float]] = []
    while len(times) < rounds or sum(map(sum, times)) < fill:
        times.append([seconds(call, clock) for call in calls])
    return list(zip(*times, strict=True))


def least_times(
    calls: Sequence[Call], rounds: int = 3, clock: Clock = time.perf_counter, fill: float = 0.0
) -> list[float]:
    return [min(times) for times in times_in_turns(calls, rounds, clock, fill)]


def command_cost(command: str, folder: Path) -> Cost:
    """Run a shell command in a scratch folder, and measure it from start-up to exit."""
    # An installed package has its bytecode ready, whatever this shell forbids.
    cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "pyc")}
    words = [sys.executable, "-c", _STOPWATCH, command]
    done = subprocess.run(words, cwd=folder, env=os.environ | cached, capture_output=True)
    if done.returncode:
        sys.exit(f"This failed: {command}\n{done.stderr.decode(errors='replace')}")
    return Cost(*map(float, done.stdout.split()))
