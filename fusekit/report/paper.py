"""Write what a paper needs from runs on one data set or on several."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fusekit.errors import InputError
from fusekit.files import sha256_of
from fusekit.report.bibtex import to_bibtex
from fusekit.report.data import to_csv, to_json
from fusekit.report.datasets import method_order
from fusekit.report.export import text_file
from fusekit.report.figures.scenes import ShownScene
from fusekit.report.latex.floats import figure_float, table_label, to_latex
from fusekit.report.markdown import to_markdown
from fusekit.report.page import html_pages
from fusekit.report.style import Style
from fusekit.results.results import Results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RECEIPT = ".fusekit-report"


@dataclass(frozen=True, kw_only=True)
class Paper:
    """The runs, one for each data set, and what the author chose to show of them."""

    runs: Sequence[Results]
    style: Style
    scenes: Sequence[ShownScene]
    against: str = ""

    def text(self, form: str) -> str:
        writers: dict[str, Callable[[], str]] = {
            "latex": lambda: to_latex(*self.runs, style=self.style),
            "markdown": lambda: to_markdown(*self.runs, style=self.style),
            "csv": lambda: to_csv(*self.runs),
            "json": lambda: to_json(*self.runs),
            "bibtex": lambda: to_bibtex(*self.runs),
        }
        return writers[form]()

    def figure(self, kind: str) -> tuple["Figure", str]:
        """Return a figure and its caption."""
        from fusekit.report.figures.curves import draw_curves
        from fusekit.report.figures.differences import draw_differences
        from fusekit.report.figures.panels import draw_panels

        order = self.style.order or method_order(self.runs)
        if kind == "curves":
            return draw_curves(self.runs, order)
        if kind == "differences":
            return draw_differences(self.scenes, order, self.against)
        return draw_panels(self.scenes, order)


def write_paper(
    paper: Paper,
    texts: Mapping[str, Path],
    figures: Mapping[str, Sequence[Path]],
    out: Path,
    overwrite: bool = False,
) -> list[Path]:
    """Write each text format and each figure. What cannot be made leaves nothing written.

    With the LaTeX table, each figure gets a LaTeX file that includes the first of its paths.
    """
    contents: dict[Path, str] = {}
    for form, path in texts.items():
        is_page = form == "html"
        contents |= (
            html_pages(paper.runs, paper.style, path) if is_page else {path: paper.text(form)}
        )
    drawings: dict[Path, Figure] = {}
    for kind, paths in figures.items():
        figure, caption = paper.figure(kind)
        drawings |= dict.fromkeys(paths, figure)
        if "latex" in texts:
            label = "fig:" + table_label(paper.runs, paper.style).removeprefix("tab:")
            label += "" if kind == "panels" else f"-{kind}"
            contents[paths[0].with_suffix(".tex")] = figure_float(paths[0].name, caption, label)

    with _guarded(written := [*contents, *drawings], out, overwrite):
        for path, figure in drawings.items():
            from fusekit.report.figures.sheet import save_figure

            save_figure(figure, path)
        for path, text in contents.items():
            with text_file(path) as file:
                file.write(text)
    return written


@contextmanager
def _guarded(paths: Sequence[Path], out: Path, overwrite: bool) -> Iterator[None]:
    """Refuse to replace a file, unless the receipt in its folder shows it to be ours, unedited."""
    receipt = out / _RECEIPT
    ours = set(receipt.read_text().split()) if receipt.exists() else set()
    for path in filter(Path.exists, paths):
        if not overwrite and sha256_of(path) not in ours:
            raise InputError(f"{path} would be lost. Pass --overwrite to replace it.")
    yield
    if out.is_dir():
        receipt.write_text("\n".join(sorted(ours.union(map(sha256_of, paths)))))
