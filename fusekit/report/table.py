"""A table of scores, in a form that any format can show."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from fusekit.results.results import COSTS
from fusekit.text import printable

ARROWS = {"higher": "↑", "lower": "↓", "zero": "→0"}

_SHIFTED = re.compile(r"([_^])\{([^{}]*)\}")


class Column(NamedTuple):
    """A heading. Only a metric's has a direction.

    Attributes
    ----------
    name, title
        What commands call it, and what a paper prints. `spans` reads the title.
    group
        The data set, in a table of several.
    """

    name: str
    title: str
    better: str = ""
    hint: str = ""
    marks: str = ""
    group: str = ""
    citations: Sequence[str] = ()

    def __str__(self) -> str:
        return f"{self.name}{self.marks} {ARROWS.get(self.better, '')}".rstrip()


class Cell(NamedTuple):
    """A number, its place if it is the best or the second in its column, and its ± margin."""

    value: float
    decimals: int = 4
    place: int = 0
    margin: float = math.nan

    def __str__(self) -> str:
        return "-" if math.isnan(self.value) else f"{self.value:z.{self.decimals}f}"


class Row(NamedTuple):
    """A method's cells: measured in the run, or copied from a paper."""

    label: str
    title: str
    cells: Sequence[Cell]
    marks: str = ""
    citations: Sequence[str] = ()
    published: bool = False


class Note(NamedTuple):
    """A sentence below a table, and the mark that refers to it."""

    text: str
    mark: str = ""

    def __str__(self) -> str:
        return f"{self.mark} {self.text}" if self.mark else self.text


class Table(NamedTuple):
    """A table, and what goes below it.

    Attributes
    ----------
    notes
        What any reader must know.
    remarks
        What only the author needs. A paper does not print them.
    """

    title: str
    columns: Sequence[Column] = ()
    rows: Sequence[Row] = ()
    notes: Sequence[Note] = ()
    remarks: Sequence[str] = ()

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each data set's heading and its number of columns, in a table of several."""
        groups = [column.group for column in self.columns]
        return [(group, len(list(same))) for group, same in groupby(groups) if any(groups)]


def sort_key(cell: Cell, column: Column) -> float:
    """Return a number that is lowest for a column's best cell."""
    return COSTS[column.better or "lower"](cell.value)


def spans(title: str) -> Iterator[tuple[str, str]]:
    """Yield the parts of a metric's title, each after its shift: "", "_" or "^".

    >>> list(spans("Q^{AB/F}"))
    [('', 'Q'), ('^', 'AB/F')]
    """
    end = 0
    for shifted in _SHIFTED.finditer(title):
        yield "", title[end : shifted.start()]
        yield shifted[1], shifted[2]
        end = shifted.end()
    if title[end:]:
        yield "", title[end:]


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def listed(names: Sequence[str]) -> str:
    """Join names as a sentence does."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
