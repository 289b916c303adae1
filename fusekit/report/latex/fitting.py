"""Fit a table to the page, by splitting or turning it. Its type is never made smaller."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from fusekit.report.latex.text import points

# The least space between two columns is half of this. The rest makes up for wrong estimates.
GAP_POINTS = 8.0
LINES_ON_A_PAGE = 38  # With room for the caption and the notes.

# A heading is broken into lines beyond these shares of the text's width.
_ROW_SHARE, _COLUMN_SHARE = 0.3, 0.13
_RULE_LINES = 2  # What a grid's rules and the space below it take.
_BREAKABLE = re.compile(r"(\\_|[:=])(?=\w)")


class Heading(NamedTuple):
    """The LaTeX at the head of a row or a column, and that of the group to which it belongs."""

    text: str
    group: str = ""

    def box(self, room: float) -> tuple[float, int]:
        """Return its width and its lines, if it is broken so as to fit in `room` points."""
        if (whole := points(self.text)) <= room:
            return whole, 1
        words = [points(word) for word in self._breakable().split(" ")]
        width, lines, used = max(room, *words), 1, 0.0
        for word in words:
            lines, used = (lines + 1, word) if used + word > width else (lines, used + word)
        return width, lines

    def latex(self, room: float, side: str) -> str:
        width, lines = self.box(room)
        if lines == 1:
            return self.text
        anchor, ragged = ("t", "right") if side == "left" else ("b", "left")
        return rf"\parbox[{anchor}]{{{width:.0f}pt}}{{\ragged{ragged} {self._breakable()}\strut}}"

    def _breakable(self) -> str:
        """Let a name such as ``net_v2.py:run`` break after its punctuation, but not in a key."""
        name, *citation = self.text.partition(r"~\cite")
        return _BREAKABLE.sub(r"\1\\allowbreak ", name) + "".join(citation)


class Grid(NamedTuple):
    """One ``tabular``, whose `cells` are LaTeX, row by row, in a text of `text_width` points."""

    corner: str
    rows: Sequence[Heading]
    columns: Sequence[Heading]
    cells: Sequence[Sequence[str]]
    text_width: float

    def turned(self, corner: str) -> "Grid":
        cells = list(zip(*self.cells, strict=True))
        return Grid(corner, self.columns, self.rows, cells, self.text_width)

    def part(self, rows: slice, columns: slice) -> "Grid":
        cells = [row[columns] for row in self.cells[rows]]
        return self._replace(rows=self.rows[rows], columns=self.columns[columns], cells=cells)

    @property
    def row_room(self) -> float:
        return _ROW_SHARE * self.text_width

    @property
    def column_room(self) -> float:
        return _COLUMN_SHARE * self.text_width

    @property
    def width(self) -> float:
        first = max(row.box(self.row_room)[0] for row in (Heading(self.corner), *self.rows))
        others = [
            max(column.box(self.column_room)[0], *map(points, cells)) + GAP_POINTS
            for column, cells in zip(self.columns, zip(*self.cells, strict=True), strict=True)
        ]
        spanned = (
            (sum(others[span]), points(group) + GAP_POINTS) for group, span in groups(self.columns)
        )
        return first + sum(map(max, spanned))

    @property
    def lines(self) -> int:
        """How many lines high it is."""
        head = max(column.box(self.column_room)[1] + bool(column.group) for column in self.columns)
        body = sum(row.box(self.row_room)[1] for row in self.rows)
        return head + body + len({row.group for row in self.rows if row.group}) + _RULE_LINES


def groups(headings: Sequence[Heading]) -> Iterator[tuple[str, slice]]:
    start = 0
    for group, members in groupby(headings, lambda heading: heading.group):
        yield group, slice(start, start := start + len(list(members)))


def fitted(grid: Grid, wide: str) -> list[Grid]:
    """Return the grids to stack. Left to itself, a table turns only if that makes it shorter."""
    upright, turned = _split(grid), _split(grid.turned("Metric"))
    if wide == "auto" and upright[1:]:
        return min(upright, turned, key=lambda parts: (len(parts) > 1, sum(p.lines for p in parts)))
    return turned if wide == "turn" else upright


def pages(grids: Sequence[Grid]) -> list[list[Grid]]:
    """Deal the grids out to floats, none of which is higher than a page."""
    floats: list[list[Grid]] = [[]]
    for grid in grids:
        if floats[-1] and sum(each.lines for each in (*floats[-1], grid)) > LINES_ON_A_PAGE:
            floats.append([])
        floats[-1].append(grid)
    return floats


def _split(grid: Grid) -> list[Grid]:
    def fits(columns: slice) -> bool:
        return grid.part(slice(None), columns).width <= grid.text_width

    # Whole data sets share a part while they fit. One that is too wide alone is cut evenly.
    spans: list[slice] = []
    for _, span in groups(grid.columns):
        if spans and fits(joined := slice(spans[-1].start, span.stop)):
            spans[-1] = joined
        else:
            *cuts, singly = (_evenly(span, count + 1) for count in range(span.stop - span.start))
            spans += next((cut for cut in cuts if all(map(fits, cut))), singly)
    page_count = min(math.ceil(grid.lines / LINES_ON_A_PAGE), len(grid.rows))
    rows = _evenly(slice(0, len(grid.rows)), page_count)
    return [grid.part(some, columns) for columns in spans for some in rows]


def _evenly(span: slice, count: int) -> list[slice]:
    ends = [span.start + math.ceil((span.stop - span.start) * n / count) for n in range(count + 1)]
    return list(map(slice, ends, ends[1:]))
