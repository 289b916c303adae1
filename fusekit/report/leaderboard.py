"""A run's ranked table of means, for the terminal and the page."""

import math
from collections.abc import Mapping

from fusekit.report.marks import RANKS, dataset_mark, fairness_notes, method_row
from fusekit.report.statistics import blind_spots, margins
from fusekit.report.table import Cell, Column, Note, Table
from fusekit.results.results import COSTS, Results

RANK_NOTE = Note("The rank is the mean of a method's ranks on these metrics.", RANKS)


def leaderboard(results: Results, intervals: bool = False) -> Table:
    """Return the methods, best first."""
    means = [metric_cells(results, metric, 4) for metric in results.metrics]
    if intervals:
        for cells, widths in zip(means, margins(results).T, strict=True):
            for (method, cell), width in zip(list(cells.items()), widths, strict=True):
                cells[method] = cell if math.isnan(cell.value) else cell._replace(margin=width)
    rows = []
    for method, rank in results.mean_ranks.items():
        own = [Cell(rank, 2), *(cells[method] for cells in means), Cell(results.seconds(method), 3)]
        rows.append(method_row([results], method, own))
    marked = ranking_metrics(results)
    columns = [
        Column("rank", "Rank", hint=f"The mean rank on {', '.join(results.ranked_by)}."),
        *(
            metric_column(results, name, RANKS if name in marked else "")
            for name in results.metrics
        ),
        Column("seconds", "Seconds", hint="The median time to fuse one scene."),
    ]
    facts = results.facts
    title = f"{facts['dataset']}{dataset_mark(results)}: means over {scene_count(results)}"
    title += f", suite {facts['suite']}" + (", in gray" if is_gray(results) else "")
    notes = ([RANK_NOTE] if marked else []) + fairness_notes([results])
    return Table(title, columns, rows, notes, gap_notes(results))


def annotated_leaderboard(results: Results) -> Table:
    """Add the intervals, and a remark on each metric that the plain mean does as well on."""
    table = leaderboard(results, intervals=True)
    return table._replace(remarks=[*table.remarks, *blind_spots(results).values()])


def metric_column(results: Results, metric: str, marks: str = "") -> Column:
    about, info = results.metrics[metric], results.metric_info[metric]
    return Column(
        metric, info.title, about["better"], about["summary"], marks, citations=info.citations
    )


def metric_cells(results: Results, metric: str, decimals: int) -> dict[str, Cell]:
    """Return each method's mean. Means that print alike share their place."""
    means = {method: row[metric] for method, row in results.summary.items()}
    cost = COSTS[results.metrics[metric]["better"]]
    places = _places({name: cost(round(means[name], decimals)) for name in results.ranks[metric]})
    return {method: Cell(mean, decimals, places.get(method, 0)) for method, mean in means.items()}


def ranking_metrics(results: Results) -> list[str]:
    """Return the metrics that decide the rank, if the suite has others that do not."""
    all_count = all(about.get("ranks", True) for about in results.metrics.values())
    return [] if all_count or results.ranked_by == list(results.metrics) else results.ranked_by


def gap_notes(results: Results) -> list[str]:
    return [note for note in results.notes if note not in results.caveats]


def scene_count(results: Results) -> str:
    return "1 scene" if len(results.scenes) == 1 else f"{len(results.scenes)} scenes"


def is_gray(results: Results) -> bool:
    return {about.get("color") for about in results.metrics.values()} == {"gray"}


def _places(costs: Mapping[str, float]) -> dict[str, int]:
    podium = sorted(set(costs.values()))[:2] if len(costs) > 1 else []
    return {method: podium.index(cost) + 1 for method, cost in costs.items() if cost in podium}
