"""How `Results` shows itself at a prompt, in a notebook and in a paper."""

from rich.console import Console

from fusekit.report.markup import to_bibtex as as_bibtex
from fusekit.report.markup import to_latex as as_latex
from fusekit.report.page import render_for_notebook as as_html
from fusekit.report.terminal import print_table
from fusekit.results.results import Results

__all__ = ["as_bibtex", "as_html", "as_latex", "as_text"]


def as_text(results: Results) -> str:
    console = Console(force_terminal=False, force_jupyter=False)
    with console.capture() as capture:
        print_table(results, console)
    return capture.get().rstrip()
