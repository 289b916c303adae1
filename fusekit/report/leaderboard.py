"""The ranked table of means, in a form that any format can show."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fusekit.report.statistics import blind_spots, margins
from fusekit.results.results import COSTS, Results

RANK_MARK = "*"
_ARROWS = {"higher": "↑", "lower": "↓", "zero": "→0"}


class Column(NamedTuple):
    """A heading. Only a metric's has a direction."""

    name: str
    better: str = ""
    hint: str = ""
    mark: str = ""

    def __str__(self) -> str:
        return f"{self.name}{self.mark} {_ARROWS[self.better]}" if self.better else self.name


class Cell(NamedTuple):
    """A number, its place if it is the best or the second in its column, and its ± margin."""

    value: float
    decimals: int = 4
    place: int = 0
    margin: float = math.nan

    def __str__(self) -> str:
        return "-" if math.isnan(self.value) else f"{self.value:.{self.decimals}f}"


class Row(NamedTuple):
    """A method's cells: measured in the run, or copied from a paper."""

    label: str
    cells: Sequence[Cell]
    published: bool = False

    def __str__(self) -> str:
        return f"{self.label} (published)" if self.published else self.label


class Table(NamedTuple):
    """A table, and the notes that go below it."""

    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    notes: Sequence[str]


def leaderboard(results: Results, intervals: bool = False) -> Table:
    """Return the methods, best first."""
    places = {metric: _places(ranks) for metric, ranks in results.ranks.items()}
    half_widths = dict(zip(results.methods, margins(results), strict=True)) if intervals else {}
    rows = []
    for method, mean_rank in results.mean_ranks.items():
        widths = half_widths.get(method, [math.nan] * len(results.metrics))
        means = [
            Cell(mean, 4, places[metric].get(method, 0), math.nan if math.isnan(mean) else width)
            for (metric, mean), width in zip(results.summary[method].items(), widths, strict=True)
        ]
        rows.append(Row(method, [Cell(mean_rank, 2), *means, Cell(results.seconds(method), 3)]))
    all_count = all(about.get("ranks", True) for about in results.metrics.values())
    marked = [] if all_count or results.ranked_by == list(results.metrics) else results.ranked_by
    columns = [
        Column("rank", hint=f"The mean rank on {', '.join(results.ranked_by)}."),
        *(
            metric_column(results, metric)._replace(mark=RANK_MARK if metric in marked else "")
            for metric in results.metrics
        ),
        Column("seconds", hint="The median time to fuse one scene."),
    ]
    facts, count = results.facts, len(results.scenes)
    scenes = "1 scene" if count == 1 else f"{count} scenes"
    title = f"{facts['dataset']}: means over {scenes}, suite {facts['suite']}"
    if {about.get("color") for about in results.metrics.values()} == {"gray"}:
        title += ", in gray"
    legend = [f"The rank is the mean of those on the metrics marked {RANK_MARK}."] if marked else []
    return Table(title, columns, rows, [*legend, *results.notes])


def annotated_leaderboard(results: Results, intervals: bool = False) -> Table:
    """Return the leaderboard, with a note on each metric that the plain mean does as well on."""
    table = leaderboard(results, intervals)
    return table._replace(notes=[*table.notes, *blind_spots(results).values()])


def metric_column(results: Results, metric: str) -> Column:
    about = results.metrics[metric]
    return Column(metric, about["better"], about["summary"])


def sort_key(cell: Cell, column: Column) -> float:
    """Return a number that is lowest for a column's best cell."""
    return COSTS[column.better or "lower"](cell.value)


def _places(ranks: Mapping[str, float]) -> dict[str, int]:
    podium = sorted(set(ranks.values()))[:2] if len(ranks) > 1 else []
    return {method: podium.index(rank) + 1 for method, rank in ranks.items() if rank in podium}
