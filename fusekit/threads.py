"""Spread work that releases the GIL over this process's share of the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache, partial
from math import ceil
from typing import TypeVar

from fusekit.limits import cpu_quota
from fusekit.spans import spans

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this many samples, waking a thread costs more than it saves.
_SAMPLES_PER_THREAD = 100_000


def thread_count() -> int:
    """Return the number of usable cores, or ``OMP_NUM_THREADS``, which torch obeys too."""
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(int(limit), 1)
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
        return min(cores, cpu_quota() or cores)
    return os.cpu_count() or 1


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return ``[function(item) for item in items]``, computed on several threads.

    >>> thread_map(abs, [-1, 2])
    [1, 2]
    """
    items = list(items)
    threads = min(thread_count(), len(items)) if len(items) > 1 else 1
    if threads == 1:
        return [function(item) for item in items]
    # A cancelled helper lingers in the pool's queue, so `work` must hold only what gets emptied.
    waiting = deque((index, partial(function, item)) for index, item in enumerate(items))
    results: dict[int, Result] = {}

    def work() -> None:
        try:
            while entry := _take(waiting):
                results[entry[0]] = entry[1]()
        finally:
            waiting.clear()  # After an error, nobody starts another item.

    helpers = [_pool(thread_count() - 1).submit(work) for _ in range(threads - 1)]
    try:
        work()
    finally:
        # The caller works too and waits only for helpers that began, so nested calls cannot hang.
        begun = [helper for helper in helpers if not helper.cancel()]
        wait(begun)
    for helper in begun:
        helper.result()
    return [results.pop(index) for index in range(len(items))]


def _take(waiting: deque[Item]) -> Item | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    """Keep the threads: starting them for each pass costs a tenth of a small image's time."""
    return ThreadPoolExecutor(threads)


if hasattr(os, "register_at_fork"):  # A forked child has the pool, but not its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def split_rows(function: Callable[[int, int], object], rows: int, row_size: int) -> None:
    """Call ``function(start, stop)`` on bands that cover ``range(rows)``, one band per thread.

    >>> split_rows(print, rows=4, row_size=4)
    0 4
    """
    if (bands := min(rows, rows * row_size // _SAMPLES_PER_THREAD)) <= 1:
        function(0, rows)
        return
    longest = ceil(rows / min(bands, thread_count()))
    thread_map(lambda band: function(band.start, band.stop), spans(rows, longest))
