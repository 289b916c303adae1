"""Typeset exported tables and figures with the machine's own LaTeX."""

import shutil
import subprocess

import pytest

PDFLATEX = shutil.which("pdflatex")
needs_latex = pytest.mark.skipif(
    not (PDFLATEX and shutil.which("pdftotext")),
    reason="needs pdflatex and pdftotext",
)

_COMPLAINTS = ("Overfull", "Float too large", "undefined", "multiply defined")


def typeset(folder, body, bibliography=None, options="twocolumn"):
    """Return the printed text of an article. Anything that sticks out or is missing fails."""
    references = rf"\bibliographystyle{{plain}}\bibliography{{{bibliography}}}"
    (folder / "article.tex").write_text(
        rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}"
        rf"Text.{body}\clearpage\sloppy{references if bibliography else ''}\end{{document}}"
    )
    latex = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode"]
    for command in (latex, ["bibtex"], latex, latex) if bibliography else (latex, latex):
        done = subprocess.run([*command, "article"], cwd=folder, capture_output=True)
        assert done.returncode == 0, done.stdout.decode(errors="replace")
    return printed(folder / "article.pdf")


def printed(pdf):
    log = pdf.with_suffix(".log").read_text(errors="replace").splitlines()
    assert [line for line in log if any(each in line for each in _COMPLAINTS)] == []
    return subprocess.check_output(["pdftotext", "-layout", pdf, "-"], encoding="utf-8")
