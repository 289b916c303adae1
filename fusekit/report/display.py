"""How `Results` shows itself at a prompt and in a notebook."""

from rich.console import Console

from fusekit.report.page import render_for_notebook as as_html
from fusekit.report.terminal import print_table
from fusekit.results.results import Results

__all__ = ["as_html", "as_text"]


def as_text(results: Results) -> str:
    console = Console(force_terminal=False, force_jupyter=False)
    with console.capture() as capture:
        print_table(results, console)
    return capture.get().rstrip()
