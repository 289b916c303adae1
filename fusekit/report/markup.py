"""A run's tables in LaTeX and Markdown, and its references in BibTeX."""

import math
import re
from collections.abc import Iterable

from fusekit.report.leaderboard import RANK_MARK, Cell, Column, Table, annotated_leaderboard
from fusekit.report.published import published_tables
from fusekit.results.results import Results
from fusekit.text import printable

_LATEX_SPECIALS = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    # At the start of a row, the line break before it would read these as its own.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)
_LATEX_ARROWS = {"higher": r" $\uparrow$", "lower": r" $\downarrow$", "zero": r" $\to 0$", "": ""}
# LaTeX's text fonts have no Greek, which names of methods often do.
_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
        "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "  # noqa: SIM905
        "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega".split(),
        strict=True,
    )
)
# An underscore inside a word is no emphasis, so ids such as mef_ssim stay readable.
_MARKDOWN_SPECIALS = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")


def to_latex(results: Results) -> str:
    head = "% Needs \\usepackage{booktabs} and \\usepackage{graphicx}."
    return "\n\n".join([head, *map(_latex_table, _tables(results))]) + "\n"


def to_markdown(results: Results) -> str:
    return "\n\n".join(map(_markdown_table, _tables(results))) + "\n"


def to_bibtex(results: Results) -> str:
    """Cite the data set, the suite, and every method and metric, each work once."""
    used = [*results.methods.items(), *results.metrics.items()]
    entries = dict(results.facts["references"])
    for _, about in used:
        entries |= about["references"]
    keys = "\n".join(
        f"% {_one_line(name)}: {', '.join(about['references']) or 'none known'}"
        for name, about in used
    )
    # BibTeX would read an at sign as the start of an entry, even in a comment.
    return "\n\n".join([keys.replace("@", "(at)"), *entries.values()]) + "\n"


def _tables(results: Results) -> list[Table]:
    return [annotated_leaderboard(results), *published_tables(results)]


def _latex_table(table: Table) -> str:
    notes = [f"% {_latex(note)}" for note in table.notes]
    if not table.rows:
        return "\n".join([f"% {_latex(table.title)}", *notes])
    marked = any(cell.place for row in table.rows for cell in row.cells)
    legend = r" The best is \textbf{bold}, the second \underline{underlined}." if marked else ""
    if any(column.mark for column in table.columns):
        legend += f" The rank is on the metrics marked {RANK_MARK}."
    lines = [
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{_latex(table.title)}.{legend}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * len(table.columns)}}}",
        r"\toprule",
        _latex_row("method", map(_latex_heading, table.columns)),
        r"\midrule",
        *(_latex_row(_latex(str(row)), map(_latex_cell, row.cells)) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines + notes)


def _latex_row(label: str, cells: Iterable[str]) -> str:
    return " & ".join([label, *cells]) + r" \\"


def _latex_heading(column: Column) -> str:
    return _latex(column.name + column.mark) + _LATEX_ARROWS[column.better]


def _latex_cell(cell: Cell) -> str:
    text = "--" if math.isnan(cell.value) else str(cell).replace("-", "$-$")
    text = text.replace("inf", r"$\infty$")
    return [text, rf"\textbf{{{text}}}", rf"\underline{{{text}}}"][cell.place]


def _latex(text: str) -> str:
    escaped = re.sub("-(?=-)", "-{}", _one_line(text).translate(_LATEX_SPECIALS))
    return "".join(rf"$\{_GREEK[each]}$" if each in _GREEK else each for each in escaped)


def _markdown_table(table: Table) -> str:
    def line(*cells: str) -> str:
        return f"| {' | '.join(cells)} |"

    def marked(cell: Cell) -> str:
        return [str(cell), f"**{cell}**", f"*{cell}*"][cell.place]

    lines = [
        line("method", *(_markdown(str(column)) for column in table.columns)),
        line(":--", *["--:"] * len(table.columns)),
        *(line(_markdown(str(row)), *map(marked, row.cells)) for row in table.rows),
    ]
    blocks = [
        f"### {_markdown(table.title)}",
        "\n".join(lines if table.rows else []),
        "\n".join(f"- {_markdown(note)}" for note in table.notes),
    ]
    return "\n\n".join(filter(None, blocks))


def _markdown(text: str) -> str:
    return _MARKDOWN_SPECIALS.sub(r"\\\g<0>", _one_line(text))


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))
