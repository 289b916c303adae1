"""Spread work that releases the GIL over this process's share of the cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this many samples, starting a thread costs more than it saves.
_SAMPLES_PER_THREAD = 100_000


def thread_count() -> int:
    """Return the number of usable cores, or ``OMP_NUM_THREADS``, which torch obeys too."""
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(int(limit), 1)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return ``[function(item) for item in items]``, computed on several threads."""
    items = list(items)
    threads = min(thread_count(), len(items))
    if threads <= 1:
        return [function(item) for item in items]
    # A pool for each call: a lasting one would hang in a forked child, and on nested calls.
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


def split_rows(function: Callable[[int, int], object], rows: int, row_size: int) -> None:
    """Call ``function(start, stop)`` on bands that cover ``range(rows)``, one band per thread."""
    bands = max(min(thread_count(), rows, rows * row_size // _SAMPLES_PER_THREAD), 1)
    edges = [rows * band // bands for band in range(bands + 1)]
    thread_map(lambda band: function(*band), pairwise(edges))
