"""Score one fused image by several metrics at once, on as many cores as there is memory for."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from math import prod

from fusekit.limits import free_memory
from fusekit.metric import Metric
from fusekit.picture import MEMO_BYTES, Color, Picture, planes
from fusekit.plugin_host.private_copies import is_built_in
from fusekit.threads import thread_count, thread_map


def score_together(
    metrics: Sequence[Metric], fused: Picture, sources: Sequence[Picture], color: Color
) -> dict[str, float]:
    """Return each metric's `Metric.score`. Each plane of each metric is a piece of work."""
    thread_map(lambda picture: planes([picture], color), [fused, *sources])  # Memos keep them.
    parts = {metric: metric.parts(fused, sources, color) for metric in metrics}
    # Another's metric may not be safe on threads, and may start its own.
    shared = [metric for metric in metrics if is_built_in(metric.formula)]
    # Those that take the most memory take longest, and should not be left to the end.
    shared.sort(key=lambda metric: -metric.working_bytes)
    pool = ThreadPoolExecutor(_threads_that_fit(shared, fused, len(sources), color))
    try:
        for metric in shared:
            parts[metric] = [pool.submit(part).result for part in parts[metric]]
        return {
            metric.name: sum(part() for part in each) / len(each) for metric, each in parts.items()
        }
    finally:
        pool.shutdown(cancel_futures=True)


def _threads_that_fit(metrics: Sequence[Metric], fused: Picture, sources: int, color: Color) -> int:
    samples = prod(fused.pixels.shape[: 3 if color == "side_by_side" else 2])
    needs = [metric.working_bytes * samples for metric in metrics for _ in range(3)]
    room = free_memory() - MEMO_BYTES * (1 + sources)
    return max(sum(total <= room for total in accumulate(needs[: thread_count()])), 1)
