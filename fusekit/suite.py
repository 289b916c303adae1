"""The Suite interface."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from fusekit.fuser import Task
from fusekit.image.arrays import Image
from fusekit.picture import Color


@dataclass(frozen=True, kw_only=True)
class Suite:
    """A named way to evaluate. The suite named after a task is that task's default.

    Attributes
    ----------
    metrics
        Metric ids, in the order of the table's columns.
    colors
        The colour rule of each metric that does not use ``channels``.
    preprocess
        Applied to every source, and to the ground truth, before fusion.
    """

    name: str
    summary: str
    task: Task | None = None
    metrics: tuple[str, ...]
    colors: Mapping[str, Color] = field(default_factory=dict)
    preprocess: Callable[[Image], Image] | None = None

    def color(self, metric: str) -> Color:
        return self.colors.get(metric, "channels")
