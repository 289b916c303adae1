"""How `Results` shows itself at a prompt, in a notebook and in a paper."""

from typing import Any

from rich.console import Console

from fusekit.report.bibtex import to_bibtex as as_bibtex
from fusekit.report.latex.floats import to_latex
from fusekit.report.page import render_for_notebook as as_html
from fusekit.report.style import Style
from fusekit.report.terminal import print_table
from fusekit.results.results import Results

__all__ = ["as_bibtex", "as_html", "as_latex", "as_text"]


def as_latex(*runs: Results, **style: Any) -> str:
    return to_latex(*runs, style=Style(**style))


def as_text(results: Results) -> str:
    console = Console(force_terminal=False, force_jupyter=False)
    with console.capture() as capture:
        print_table(results, console)
    return capture.get().rstrip()
