"""A run's numbers at full precision, as CSV and JSON."""

import csv
import io
import json
import math
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, TextIO

from fusekit.report.datasets import dataset_titles
from fusekit.report.statistics import blind_spots, compare, margins
from fusekit.results.local_paths import without_folders
from fusekit.results.results import SCORE_COLUMNS, Results


def write_scores(results: Results, file: TextIO) -> None:
    _write_csv(file, chain([SCORE_COLUMNS], results.rows()))


def to_csv(*runs: Results) -> str:
    """Return the means, best method first. Several data sets add a column that names them."""
    metrics = list(dict.fromkeys(metric for run in runs for metric in run.metrics))
    lines: list[Sequence[str | float]] = [("dataset", "method", *metrics)]
    for run, title in zip(runs, dataset_titles(runs), strict=True):
        for method in run.mean_ranks:
            means = (run.summary[method].get(metric, math.nan) for metric in metrics)
            lines.append((title, method, *means))
    _write_csv(file := io.StringIO(), lines if runs[1:] else (line[1:] for line in lines))
    return file.getvalue()


def to_json(*runs: Results) -> str:
    """Return all that the runs know. A missing number is null, and an infinite one is text."""
    documents = list(map(_document, runs))
    whole = {"datasets": documents} if runs[1:] else documents[0]
    return json.dumps(_valid(whole), indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def _document(results: Results) -> dict[str, Any]:
    def by_method(rows: Any, columns: Iterable[str]) -> dict[str, dict[str, float]]:
        cells = (dict(zip(columns, row, strict=True)) for row in rows.tolist())
        return dict(zip(results.methods, cells, strict=True))

    return {
        **results.facts,
        "scenes": without_folders(results.scenes),  # An older store holds absolute paths.
        "methods": without_folders(results.methods),
        "metrics": results.metrics,
        "summary": results.summary,
        "margins": by_method(margins(results), results.metrics),
        "ranked_by": results.ranked_by,
        "mean_ranks": results.mean_ranks,
        "seconds": {method: results.seconds(method) for method in results.methods},
        "p_values": {
            metric: by_method(compare(results, metric).p_values, results.methods)
            for metric in results.metrics
        },
        "notes": [*results.notes, *blind_spots(results).values()],
        "failures": results.failures,
        "scores": [dict(zip(SCORE_COLUMNS, row, strict=True)) for row in results.rows()],
    }


def _valid(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _valid(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_valid, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def _write_csv(file: TextIO, rows: Iterable[Sequence[str | float]]) -> None:
    csv.writer(file).writerows(map(_field, row) for row in rows)


def _field(value: str | float) -> str:
    if not isinstance(value, str):
        return "" if math.isnan(value) else repr(value)
    # A spreadsheet would run such a name as a formula.
    return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
