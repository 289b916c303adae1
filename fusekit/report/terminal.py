"""The leaderboard in a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fusekit.report.leaderboard import leaderboard
from fusekit.report.table import Table as Leaderboard
from fusekit.results.results import Results
from fusekit.text import printable

_UNLIMITED = 10_000
_STYLES = ("", "bold green", "underline")


def print_table(results: Results, console: Console | None = None) -> None:
    """Print the means. A table too wide for the terminal goes on below, so no digit is cut."""
    console, board = console or Console(), leaderboard(results)
    width = console.width if console.is_terminal else _UNLIMITED
    console.size = _UNLIMITED, console.height
    console.print(Text(printable(board.title), "bold"))
    start = 0
    for stop in range(1, len(board.columns) + 1):
        wider = _table(board, slice(start, stop + 1))
        if stop == len(board.columns) or console.measure(wider).maximum > width:
            console.print("", _table(board, slice(start, stop)))
            start = stop
    for note in (*board.notes, *board.remarks):
        console.print(Text(printable(str(note))))


def _table(board: Leaderboard, columns: slice) -> Table:
    table = Table(
        "method", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
    )
    for column in board.columns[columns]:
        table.add_column(Text(printable(str(column))), justify="right")
    for row in board.rows:
        texts = [Text(str(cell), _STYLES[cell.place]) for cell in row.cells[columns]]
        table.add_row(Text(printable(row.label + row.marks)), *texts)
    return table
