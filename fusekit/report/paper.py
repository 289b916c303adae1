"""Write what a paper needs from a run."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from fusekit.harness.results import Results
from fusekit.report.data import to_csv, to_json
from fusekit.report.export import text_file
from fusekit.report.markup import to_bibtex, to_latex, to_markdown
from fusekit.report.page import to_html

TEXTS: dict[str, Callable[[Results], str]] = {
    "latex": to_latex,
    "markdown": to_markdown,
    "csv": to_csv,
    "json": to_json,
    "bibtex": to_bibtex,
}
_FIGURES = ("pdf", "png")


def write_paper(
    results: Results,
    paths: Mapping[str, Path],
    scenes: Sequence[str] = (),
    inset: tuple[int, int, int] | None = None,
) -> None:
    """Write each format to its path. The figure comes last, as only it needs the pictures."""
    for form, path in paths.items():
        if form not in _FIGURES:
            with text_file(path) as file:
                file.write(
                    to_html(results, path.parent) if form == "html" else TEXTS[form](results)
                )
    if figures := [path for form, path in paths.items() if form in _FIGURES]:
        from fusekit.report.figure import Box, draw_figure, save_figure

        figure = draw_figure(results, scenes, inset and Box(*inset))
        for path in figures:
            save_figure(figure, path)
