"""The Suite interface."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from fusekit.image.arrays import Image
from fusekit.picture import Color


@dataclass(frozen=True, kw_only=True)
class PublishedTable:
    """A paper's means under a suite. Reports show it beside runs on the whole of its data set.

    Attributes
    ----------
    source
        Where the numbers are printed.
    dataset, scenes
        The name of the registered data set that they were measured on, and its size.
    rows
        The values in the order of `metrics`, by the paper's name for each method.
    counterparts
        The name of the method here that stands for a row.
    note
        What a reader must know to compare them.

    Examples
    --------
    >>> rows = {"Ours": [0.71]}
    >>> _ = PublishedTable(source="Table 1", dataset="mefb", scenes=100, metrics=["qy"], rows=rows)
    """

    source: str
    dataset: str
    scenes: int
    metrics: Sequence[str]
    rows: Mapping[str, Sequence[float]]
    counterparts: Mapping[str, str] = field(default_factory=dict)
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Suite:
    """A named way to evaluate.

    Attributes
    ----------
    metrics
        Metric ids, in the order of the table's columns.
    ranked_by
        Those of the metrics that decide the rank. The default is all. Where every scene has a
        ground truth and some of these compare with it, they decide alone.
    colors, default_color
        The colour rule of each metric that has its own, and that of the others.
    preprocess
        Applied to every source, and to the ground truth, before fusion.
    published
        What papers measured in this way.

    Examples
    --------
    >>> Suite(name="edges", summary="", metrics=("qabf",), colors={"qabf": "gray"}).color("qabf")
    'gray'
    """

    name: str
    summary: str
    task: str | None = None
    metrics: tuple[str, ...]
    ranked_by: tuple[str, ...] = ()
    colors: Mapping[str, Color] = field(default_factory=dict)
    default_color: Color = "channels"
    preprocess: Callable[[Image], Image] | None = None
    published: Sequence[PublishedTable] = ()

    def color(self, metric: str) -> Color:
        return self.colors.get(metric, self.default_color)
