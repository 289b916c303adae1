"""Share out the compiling of kernels. Left to their jobs, all workers would compile the same ones.

A rehearsal tries one method or one metric on a corner of a scene. What it compiles, the other
workers then find in numba's cache.
"""

from collections.abc import Sequence
from dataclasses import replace

from fusekit.harness.jobs import Job
from fusekit.nn.fuser import TorchFuser
from fusekit.plugin_host.private_copies import is_built_in


def rehearsals_for(jobs: Sequence[Job]) -> list[Job]:
    """Return a job for each method, which take longest, and then for each metric.

    Another's code is left out, as it may hang or crash. So are networks, which each worker loads.
    """
    methods = [
        replace(job, metrics=())
        for job in jobs
        if job.fuser and is_built_in(type(job.fuser)) and not isinstance(job.fuser, TorchFuser)
    ]
    metrics = {
        metric.name: replace(job, fuser=None, metrics=[metric])
        for job in jobs
        for metric in job.metrics
        if is_built_in(metric.formula)
    }
    return [*methods, *metrics.values()]
