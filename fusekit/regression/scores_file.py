"""Read ``scores.csv``, as a run wrote it or as a spreadsheet saved it again."""

import codecs
import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

from fusekit.errors import InputError
from fusekit.results.records import STATUSES, Score, abridged
from fusekit.results.results import SCORE_COLUMNS, Results
from fusekit.results.scores import Key, Scores

_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@\t\r])")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def read_scores(path: Path) -> Results:
    """Return a file's scores. One that has no row is ``not_run``."""
    datasets, scores = set(), {}
    for place, row, delimiter in _rows(path):
        names = [plain_name(_FORMULA_GUARD.sub("", row[column])) for column in SCORE_COLUMNS[:4]]
        dataset, scene, method, metric = names
        if "" in names[1:]:
            raise InputError(f"{place} has no {SCORE_COLUMNS[names.index('', 1)]}.")
        datasets.add(dataset)
        if len(datasets) > 1:
            raise InputError(f"{path} mixes the data sets {abridged(sorted(datasets))}. Split it.")
        if (method, scene, metric) in scores:
            raise InputError(f"{place} repeats {metric} of {method} on {scene}.")
        where = f"{place}, {metric} of {method} on {scene},"
        value, status = row["value"].strip(), row["status"].strip().lower()
        if delimiter != ";" and _THOUSANDS.fullmatch(value):
            raise InputError(
                f"{where} has the value '{value}', whose comma may mark thousands or decimals. "
                "Write it with a decimal point, or none."
            )
        scores[method, scene, metric] = _score(value, status, where)
    if not scores:
        raise InputError(f"{path} holds no scores.")
    return as_results(datasets.pop(), scores)


def plain_name(name: str) -> str:
    """Drop what cannot be seen: spaces around a name, and macOS's way to encode its accents."""
    return unicodedata.normalize("NFC", name.strip())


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


def _rows(path: Path) -> Iterator[tuple[str, dict[str, str], str]]:
    """Yield the place, cells and delimiter of each score below the header, wherever that is."""
    text, columns = _decoded(path.read_bytes()), list[str]()
    for delimiter in ",;\t":
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
        )
        try:
            for cells in reader:
                place, words = (
                    f"Line {reader.line_num} of {path}",
                    [c.strip().lower() for c in cells],
                )
                if set(SCORE_COLUMNS) <= set(words):
                    if twice := [name for name in SCORE_COLUMNS if words.count(name) > 1]:
                        raise InputError(f"{place} has two columns {twice[0]}. Rename one.")
                    columns = words
                    continue
                row = dict.fromkeys(SCORE_COLUMNS, "") | dict(zip(columns, cells, strict=False))
                # A title, a blank line, a remark or a total has none of these.
                if any(row[column].strip() for column in ("method", "metric", "status")):
                    yield place, row, delimiter
        except csv.Error as error:
            raise InputError(f"{path} is not a CSV file: {error}.") from error
        if columns:
            return
    raise InputError(
        f"{path} is not a run's scores.csv: no line has all the columns "
        f"{', '.join(SCORE_COLUMNS)}. A spreadsheet must be saved as CSV."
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
        value = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise InputError(f"{where} has the status ok, but its value '{text}' is not a number.")
    return Score("ok", value)
