"""The ``table`` and ``figure`` environments."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence

from fusekit.report.latex.fitting import GAP_POINTS, Grid, Heading, fitted, groups, pages
from fusekit.report.latex.text import escaped, raised, titled
from fusekit.report.marks import CUT_DOWN
from fusekit.report.paper_table import paper_tables
from fusekit.report.style import Style
from fusekit.report.table import ARROWS, Cell, Column, Row, Table
from fusekit.results.results import Results

_POINTS_PER_CENTIMETRE = 72.27 / 2.54
_GUTTER_POINTS = 24
_LEGEND = r"The best is \textbf{bold}, the second \underline{underlined}."


def to_latex(*runs: Results, style: Style | None = None) -> str:
    style = style or Style()
    label = table_label(runs, style)
    means, *published = paper_tables(runs, style)
    floats = [_table(means, label, style, _credits(runs, means) if style.cite else [])]
    for number, table in enumerate(published, 1):
        floats.append(_table(table, f"{label}-published{number if published[1:] else ''}", style))
    needs = "booktabs and the exported references" if style.cite else "booktabs"
    return f"% Needs the package {needs}.\n" + "\n\n".join(floats) + "\n"


def table_label(runs: Sequence[Results], style: Style) -> str:
    names = re.findall("[A-Za-z0-9]+", " ".join(run.facts["dataset"] for run in runs))
    return style.label or f"tab:{'-'.join(names) or 'scores'}"


def figure_float(file_name: str, caption: str, label: str) -> str:
    """Return a figure for a picture that lies beside the file that holds this text."""
    folder = r"\ifx\CurrentFilePath\empty\else\CurrentFilePath/\fi"
    size = r"width=\linewidth,height=0.85\textheight,keepaspectratio"
    lines = [
        "% Needs the package graphicx.",
        r"\begin{figure*}[tp]",
        r"\centering",
        rf"\includegraphics[{size}]{{{folder} {file_name}}}",
        rf"\caption{{{escaped(caption)}}}",
        rf"\label{{{label}}}",
        r"\end{figure*}",
    ]
    return "\n".join(lines) + "\n"


def _table(table: Table, label: str, style: Style, credits: Sequence[str] = ()) -> str:
    remarks = [f"% {escaped(remark)}" for remark in table.remarks]
    if not table.rows:
        return "\n".join([f"% {escaped(table.title)}", *remarks])
    width = style.width * _POINTS_PER_CENTIMETRE
    grids = fitted(_grid(table, style.cite, width), style.wide)
    is_narrow = max(grid.width for grid in grids) <= (width - _GUTTER_POINTS) / 2
    kind = "table" if is_narrow else "table*"
    notes = [_LEGEND] if any(cell.place for row in table.rows for cell in row.cells) else []
    notes += [*credits, *(raised(note.mark) + escaped(note.text) for note in table.notes)]
    below = [r"\par\smallskip\parbox{\linewidth}{\footnotesize\raggedright", *notes, "}"]

    stop = "" if table.title.endswith((".", "?", "!")) else "."
    caption = [rf"\caption{{{_marked(table.title)}{stop}}}", rf"\label{{{label}}}"]
    floats = []
    for page in pages(grids):
        lines = [
            rf"\begin{{{kind}}}[tp]",
            *caption,
            rf"\smallskip\small\setlength{{\tabcolsep}}{{{GAP_POINTS / 4:g}pt}}",
            "\\par\\medskip\n".join(map(_tabular, page)),
            *(below if notes else []),
            rf"\end{{{kind}}}",
        ]
        floats.append("\n".join(lines))
        caption = [rf"\caption{{Table~\ref{{{label}}}, continued.}}"]
    return "\n".join(["\n\n".join(floats), *remarks])


def _credits(runs: Sequence[Results], table: Table) -> list[str]:
    """Cite the data sets and the metrics below the table, where that widens no column."""
    datasets = [(escaped(run.dataset_info.title), run.dataset_info.citations) for run in runs]
    metrics = [(titled(column.title), column.citations) for column in table.columns]
    return [
        f"{what}: {', '.join(cited)}."
        for what, works in (("Data", datasets), ("Metrics", metrics))
        if (cited := dict.fromkeys(title + _cite(keys) for title, keys in works if keys))
    ]


def _grid(table: Table, cite: bool, text_width: float) -> Grid:
    rows = [Heading(_method(row, cite)) for row in table.rows]
    columns = [Heading(_heading(column), _marked(column.group)) for column in table.columns]
    cells = [list(map(_cell, row.cells)) for row in table.rows]
    return Grid("Method", rows, columns, cells, text_width)


def _tabular(grid: Grid) -> str:
    columns = rf"@{{\extracolsep{{\fill}}}}l{'r' * len(grid.columns)}@{{}}"
    lines = [
        rf"\begin{{tabular*}}{{\linewidth}}{{{columns}}}",
        r"\toprule",
        *_group_headings(grid),
        _line(grid.corner, (column.latex(grid.column_room, "right") for column in grid.columns)),
    ]
    for group, span in groups(grid.rows):
        lines.append(r"\midrule")
        if group:
            lines.append(
                _line(rf"\multicolumn{{{1 + len(grid.columns)}}}{{@{{}}l}}{{\emph{{{group}}}}}")
            )
        for heading, cells in zip(grid.rows[span], grid.cells[span], strict=True):
            lines.append(_line(heading.latex(grid.row_room, "left"), cells))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular*}"])


def _group_headings(grid: Grid) -> Iterator[str]:
    if named := [(group, span) for group, span in groups(grid.columns) if group]:
        yield _line(
            "",
            (rf"\multicolumn{{{span.stop - span.start}}}{{c}}{{{group}}}" for group, span in named),
        )
        yield " ".join(rf"\cmidrule{{{span.start + 2}-{span.stop + 1}}}" for _, span in named)


def _line(head: str, cells: Iterable[str] = ()) -> str:
    return " & ".join([head, *cells]) + r" \\"


def _method(row: Row, cite: bool) -> str:
    name = escaped(row.title) + raised(row.marks) + (" (published)" if row.published else "")
    return name + _cite(row.citations if cite else ())


def _heading(column: Column) -> str:
    arrow = rf"\,{escaped(ARROWS[column.better])}" if column.better else ""
    return titled(column.title) + raised(column.marks) + arrow


def _marked(text: str) -> str:
    """Escape a text that names data sets, and raise their marks."""
    return escaped(text).replace(escaped(CUT_DOWN), raised(CUT_DOWN))


def _cite(keys: Sequence[str]) -> str:
    return rf"~\cite{{{','.join(keys)}}}" if keys else ""


def _cell(cell: Cell) -> str:
    text = escaped(str(cell).replace("-", "−").replace("inf", "∞"))
    text = "--" if math.isnan(cell.value) else text
    return [text, rf"\textbf{{{text}}}", rf"\underline{{{text}}}"][cell.place]
