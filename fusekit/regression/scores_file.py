"""Read ``scores.csv``, as a run wrote it or as a spreadsheet saved it again."""

import codecs
import csv
import io
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from fusekit.errors import InputError
from fusekit.results.records import STATUSES, Score, abridged
from fusekit.results.results import SCORE_COLUMNS, Results
from fusekit.results.scores import Key, Scores

_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@\t\r])")


def read_scores(path: Path) -> Results:
    """Return a file's scores. One that has no row is ``not_run``."""
    datasets, scores = set(), {}
    for place, row in _rows(path):
        dataset, scene, method, metric = (
            _FORMULA_GUARD.sub("", row[column]) for column in SCORE_COLUMNS[:4]
        )
        datasets.add(dataset)
        if len(datasets) > 1:
            raise InputError(f"{path} mixes the data sets {abridged(sorted(datasets))}. Split it.")
        if (method, scene, metric) in scores:
            raise InputError(f"{place} repeats {metric} of {method} on {scene}.")
        where = f"{place}, {metric} of {method} on {scene},"
        scores[method, scene, metric] = _score(row["value"], row["status"].strip(), where)
    if not scores:
        raise InputError(f"{path} holds no scores.")
    return as_results(datasets.pop(), scores)


def as_results(dataset: str, scores: Mapping[Key, Score]) -> Results:
    """Wrap bare scores, about which nothing else is known."""
    methods, scenes, metrics = (dict.fromkeys(names) for names in zip(*scores, strict=True))
    table = Scores(methods, scenes, metrics)
    for key, score in scores.items():
        table[key] = score
    return Results(
        None,
        {"dataset": dataset},
        {scene: {} for scene in scenes},
        {method: {} for method in methods},
        {metric: {} for metric in metrics},
        {},
        table,
    )


def _rows(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    text = _decoded(path.read_bytes())
    for delimiter in ",;\t":
        reader = csv.DictReader(io.StringIO(text, newline=""), restval="", delimiter=delimiter)
        try:
            if set(SCORE_COLUMNS) <= set(reader.fieldnames or ()):
                for row in reader:
                    if any(row[column] for column in SCORE_COLUMNS):
                        yield f"Line {reader.line_num} of {path}", row
                return
        except csv.Error as error:
            raise InputError(f"{path} is not a CSV file: {error}.") from error
    raise InputError(
        f"{path} is not a run's scores.csv, whose columns are {', '.join(SCORE_COLUMNS)}."
    )


def _decoded(content: bytes) -> str:
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:  # Excel's plain "CSV", in western Europe and America.
        return content.decode("cp1252", errors="replace")


def _score(text: str, status: str, where: str) -> Score:
    if status not in STATUSES:
        raise InputError(f"{where} has the status '{status}', not one of {', '.join(STATUSES)}.")
    if status != "ok":
        return Score(status)
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise InputError(f"{where} has the status ok, but its value '{text}' is not a number.")
    return Score("ok", value)
