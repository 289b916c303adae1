"""A paper's rows, each followed by the rows that this run measured for the same method."""

from decimal import Decimal

from fusekit.report.leaderboard import metric_column
from fusekit.report.marks import dataset_mark, fairness_notes, method_row
from fusekit.report.table import Cell, Note, Row, Table
from fusekit.results.results import Results
from fusekit.suite import PublishedTable


def published_tables(results: Results) -> list[Table]:
    """Return a table for each paper. Means over part of a data set do not compare with its rows."""
    tables, dataset = [], results.dataset_info.title + dataset_mark(results)
    for paper in (PublishedTable(**fields) for fields in results.facts["published"]):
        title = f"Means on {dataset}, beside those published in {paper.source}"
        if len(results.scenes) != paper.scenes:
            note = (
                f"Not shown: they cover all {paper.scenes} scenes of {paper.dataset}, "
                f"and this run has {len(results.scenes)}."
            )
            tables.append(Table(title, remarks=[note]))
        elif metrics := [metric for metric in paper.metrics if metric in results.metrics]:
            columns = [metric_column(results, metric) for metric in metrics]
            notes = ([Note(paper.note)] if paper.note else []) + fairness_notes([results])
            tables.append(Table(title, columns, _rows(paper, metrics, results), notes))
    return tables


def _rows(paper: PublishedTable, metrics: list[str], results: Results) -> list[Row]:
    decimals = max(_decimals(value) for values in paper.rows.values() for value in values)
    ours = {
        method: method_row(
            [results], method, [Cell(results.summary[method][name], decimals) for name in metrics]
        )
        for method in results.order
    }
    rows = []
    for name, values in paper.rows.items():
        printed = dict(zip(paper.metrics, values, strict=True))
        cells = [Cell(printed[each], decimals) for each in metrics]
        rows.append(Row(name, name, cells, published=True))
        same = {name.casefold(), paper.counterparts.get(name)}
        for label in list(ours):
            if (results.methods[label]["method"] or label.casefold()) in same:
                rows.append(ours.pop(label))
    return [*rows, *ours.values()]


def _decimals(value: float) -> int:
    return max(-int(Decimal(repr(value)).as_tuple().exponent), 0)
