"""The tables that a paper prints: the means on one data set or on several, side by side."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from string import ascii_lowercase
from typing import NamedTuple

from fusekit.report import leaderboard
from fusekit.report.datasets import dataset_titles, method_order
from fusekit.report.marks import RANKS, dataset_mark, fairness_notes, method_row
from fusekit.report.published import published_tables
from fusekit.report.statistics import blind_spots
from fusekit.report.style import Style
from fusekit.report.table import Cell, Column, Note, Table, listed
from fusekit.results.info import COST_INPUT
from fusekit.results.merge import pick
from fusekit.results.results import Results

_UNITS = {"G": 1e9, "M": 1e6, "K": 1e3}
_NO_MEAN = Note("A dash means that a method was not run, or lacks a score on some scene.")


class _Filled(NamedTuple):
    """A column, with its cells by method."""

    column: Column
    cells: Mapping[str, Cell]


def paper_tables(runs: Sequence[Results], style: Style) -> list[Table]:
    published = [table for run in runs if style.published for table in published_tables(run)]
    return [joint_table(runs, style), *published]


def joint_table(runs: Sequence[Results], style: Style) -> Table:
    """Return a row for each method, and a group of columns for each data set."""
    decimals, titles = _chosen_decimals(runs, style), dataset_titles(runs)
    partial: dict[str, str] = {}
    filled, remarks, are_alike = [], [], _have_the_same_networks(runs)
    marks_ranking = "rank" in style.columns and any(map(leaderboard.ranking_metrics, runs))
    for run, title in zip(runs, titles, strict=True):
        group = title + dataset_mark(run) if runs[1:] else ""
        own = list(_metric_columns(run, decimals, run.ranked_by if marks_ranking else [], partial))
        own += _rank_and_time(run, style, decimals)
        if not are_alike:
            own += _network_columns([run], style, decimals)
        filled += [_Filled(column._replace(group=group), cells) for column, cells in own]
        for remark in (*leaderboard.gap_notes(run), *blind_spots(run).values()):
            remarks.append(f"{title}: {remark}" if runs[1:] else remark)
    if are_alike:
        filled += _network_columns(runs, style, decimals)

    methods = method_order(runs)
    pick(dict.fromkeys(methods), style.order, "method")
    rows = [
        method_row(runs, method, [cells.get(method, Cell(math.nan)) for _, cells in filled])
        for method in dict.fromkeys([*style.order, *methods])
    ]
    columns = [column for column, _ in filled]
    scored = [index for index, column in enumerate(columns) if column.better]
    has_dashes = any(math.isnan(row.cells[index].value) for row in rows for index in scored)
    notes = [
        *([_NO_MEAN] if has_dashes else []),
        *_column_notes(runs, style, columns),
        *(Note(text, letter) for text, letter in partial.items()),
        *fairness_notes(runs),
    ]
    caption = f"Mean scores on {listed(list(map(_described, runs, titles)))}"
    return Table(style.caption or caption, columns, rows, notes, remarks)


def _chosen_decimals(runs: Sequence[Results], style: Style) -> Mapping[str, int]:
    metrics = [metric for run in runs for metric in run.metrics]
    if isinstance(style.decimals, int):
        return dict.fromkeys(metrics, style.decimals)
    pick(dict.fromkeys([*metrics, *style.columns]), list(style.decimals), "column")
    return style.decimals


def _described(run: Results, title: str) -> str:
    details, suite = [leaderboard.scene_count(run)], f"suite {run.facts['suite']}"
    if run.facts["suite"] != run.facts["task"] and suite not in title:
        details.append(suite)
    if leaderboard.is_gray(run):
        details.append("in gray")
    return f"{title}{dataset_mark(run)} ({', '.join(details)})"


def _metric_columns(
    run: Results, decimals: Mapping[str, int], marked: Sequence[str], partial: dict[str, str]
) -> Iterator[_Filled]:
    """Yield a data set's columns. Each note that they need gets its letter in `partial`."""
    scored = (~run.scores.having("not_applicable")).sum(axis=1)
    for metric, counts in zip(run.metrics, scored.T.tolist(), strict=True):
        marks = RANKS if metric in marked else ""
        if 0 < (count := min(filter(None, counts), default=0)) < len(run.scenes):
            text = f"Over the {count} of {len(run.scenes)} scenes to which the metric applies."
            marks += partial.setdefault(text, f"({ascii_lowercase[len(partial) % 26]})")
        means = (row[metric] for row in run.summary.values())
        cells = leaderboard.metric_cells(run, metric, decimals.get(metric, _score_decimals(means)))
        yield _Filled(leaderboard.metric_column(run, metric, marks), cells)


def _rank_and_time(run: Results, style: Style, decimals: Mapping[str, int]) -> Iterator[_Filled]:
    if "rank" in style.columns:
        yield _plain(Column("rank", "Rank"), run.mean_ranks, decimals)
    if "seconds" in style.columns:
        seconds = {method: run.seconds(method) for method in run.methods}
        yield _plain(Column("seconds", "Time (s)"), seconds, decimals)


def _have_the_same_networks(runs: Sequence[Results]) -> bool:
    """Tell whether each method has one size throughout. It may have a network for each task."""
    infos = (each for run in runs for each in run.method_info.items())
    sizes = {(method, info.parameters, info.multiply_adds) for method, info in infos}
    return len(sizes) == len({method for method, _, _ in sizes})


def _network_columns(
    runs: Sequence[Results], style: Style, decimals: Mapping[str, int]
) -> Iterator[_Filled]:
    infos = [(method, info) for run in runs for method, info in run.method_info.items()]
    parameters = {method: info.parameters for method, info in infos if info.parameters}
    multiply_adds = {method: info.multiply_adds for method, info in infos if info.multiply_adds}
    for name, title, counts in (
        ("parameters", "Params", parameters),
        ("multiply-adds", "MACs", multiply_adds),
    ):
        if name in style.columns:
            largest = max(counts.values(), default=0)
            unit = next((unit for unit, size in _UNITS.items() if size <= largest), "K")
            values = {method: count / _UNITS[unit] for method, count in counts.items()}
            yield _plain(Column(name, f"{title} ({unit})"), values, decimals)


def _plain(column: Column, values: Mapping[str, float], decimals: Mapping[str, int]) -> _Filled:
    """Fill a column that has no best. By default, even its least number shows two digits."""
    least = min((value for value in values.values() if value > 0), default=1)
    count = decimals.get(column.name, max(1 - math.floor(math.log10(least)), 2))
    cells = {method: Cell(value, count) for method, value in values.items()}
    return _Filled(column._replace(name=column.title), cells)  # The title has the unit.


def _score_decimals(means: Iterable[float]) -> int:
    """Print 0.9812 and 7.1234, but 34.12 and 1234.5."""
    largest = max((abs(mean) for mean in means if math.isfinite(mean)), default=0)
    return 4 if largest < 10 else 2 if largest < 1000 else 1


def _column_notes(
    runs: Sequence[Results], style: Style, columns: Sequence[Column]
) -> Iterator[Note]:
    if any(RANKS in column.marks for column in columns):
        yield leaderboard.RANK_NOTE
    elif "rank" in style.columns:
        yield Note("The rank is the mean of a method's ranks on the metrics that all methods have.")
    if "seconds" in style.columns:
        commands = (command for run in runs for command in run.facts["commands"])
        machines = (machine for each in commands for machine in each.get("workers") or [each])
        parts = dict.fromkeys(
            part for each in machines for part in (each["processor"], *each["gpus"])
        )
        yield Note(f"The time is the median to fuse one scene, on {listed(list(parts))}.")
    if "multiply-adds" in style.columns:
        yield Note(f"MACs are the multiply-adds that fuse {COST_INPUT}.")
