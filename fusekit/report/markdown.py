"""A paper's tables in Markdown."""

import re

from fusekit.report.paper_table import paper_tables
from fusekit.report.style import Style
from fusekit.report.table import ARROWS, Cell, Column, Row, Table, one_line, spans
from fusekit.results.results import Results

# An underscore inside a word is no emphasis, so ids such as mef_ssim stay readable.
_SPECIALS = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_SHIFTS = {"": "{}", "_": "<sub>{}</sub>", "^": "<sup>{}</sup>"}


def to_markdown(*runs: Results, style: Style | None = None) -> str:
    return "\n\n".join(map(_table, paper_tables(runs, style or Style()))) + "\n"


def _table(table: Table) -> str:
    lines = [
        _line("Method", *map(_heading, table.columns)),
        _line(":--", *["--:"] * len(table.columns)),
        *(_line(_method(row), *map(_cell, row.cells)) for row in table.rows),
    ]
    blocks = [
        f"### {_text(table.title)}",
        "\n".join(lines if table.rows else []),
        "\n".join(f"- {_text(str(note))}" for note in (*table.notes, *table.remarks)),
    ]
    return "\n\n".join(filter(None, blocks))


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _heading(column: Column) -> str:
    """Name the data set in each of its headings, as Markdown has no cell that spans several."""
    group = f"{_text(column.group)}<br>" if column.group else ""
    title = "".join(
        _SHIFTS[shift].format(_escaped(text)) for shift, text in spans(one_line(column.title))
    )
    marks = f"<sup>{_text(column.marks)}</sup>" if column.marks else ""
    return f"{group}{title}{marks} {ARROWS.get(column.better, '')}".rstrip()


def _method(row: Row) -> str:
    return _text(row.title + row.marks) + (" (published)" if row.published else "")


def _cell(cell: Cell) -> str:
    return ["{}", "**{}**", "*{}*"][cell.place].format(str(cell).replace("inf", "∞"))


def _text(text: str) -> str:
    return _escaped(one_line(text))


def _escaped(text: str) -> str:
    return _SPECIALS.sub(r"\\\g<0>", text)
