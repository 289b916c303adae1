"""Write a run folder's tables and page."""

import csv
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from fusekit.files import atomic_path
from fusekit.harness import layout
from fusekit.harness.results import Results
from fusekit.report.page import render_page


def export(results: Results, folder: Path) -> None:
    scores = (
        (results.facts["dataset"], scene, method, metric, score.value, score.status)
        for (method, scene, metric), score in results.scores.items()
    )
    header = ("dataset", "scene", "method", "metric", "value", "status")
    _write_csv(folder / layout.SCORES, header, scores)
    means: Iterable[Sequence[str | float]] = (
        (method, *results.summary[method].values()) for method in results.mean_ranks
    )
    _write_csv(folder / layout.SUMMARY, ("method", *results.metrics), means)
    with atomic_path(folder / layout.REPORT) as draft:
        draft.write_text(render_page(results), "utf-8")


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_field, header))
        writer.writerows(map(_field, row) for row in rows)


def _field(value: str | float) -> str:
    if not isinstance(value, str):
        return "" if math.isnan(value) else repr(value)
    # A spreadsheet would run such a name as a formula.
    return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
