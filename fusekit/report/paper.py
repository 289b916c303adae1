"""Write what a paper needs from a run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from fusekit.errors import InputError
from fusekit.files import sha256_of
from fusekit.report.data import to_csv, to_json
from fusekit.report.export import text_file
from fusekit.report.markup import to_bibtex, to_latex, to_markdown
from fusekit.report.page import to_html
from fusekit.results.results import Results

TEXTS: dict[str, Callable[[Results], str]] = {
    "latex": to_latex,
    "markdown": to_markdown,
    "csv": to_csv,
    "json": to_json,
    "bibtex": to_bibtex,
}
_FIGURES = ("pdf", "png")
_RECEIPT = ".fusekit-report"


@contextmanager
def guarded(paths: Sequence[Path], out: Path, overwrite: bool) -> Iterator[None]:
    """Refuse to replace a file, unless the receipt in its folder shows it to be ours, unedited."""
    receipt = out / _RECEIPT
    ours = set(receipt.read_text().split()) if receipt.exists() else set()
    for path in filter(Path.exists, paths):
        if not overwrite and sha256_of(path) not in ours:
            raise InputError(f"{path} would be lost. Pass --overwrite to replace it.")
    yield
    if out.is_dir():
        receipt.write_text("\n".join(sorted(ours.union(map(sha256_of, paths)))))


def write_paper(
    results: Results,
    paths: Mapping[str, Path],
    scenes: Sequence[str] = (),
    inset: tuple[int, int, int] | None = None,
) -> None:
    """Write each format to its path. A figure that cannot be drawn leaves nothing written."""
    if figures := [path for form, path in paths.items() if form in _FIGURES]:
        from fusekit.report.figure import Box, draw_figure, save_figure

        figure = draw_figure(results, scenes, inset and Box(*inset))
        for path in figures:
            save_figure(figure, path)
    for form, path in paths.items():
        if form not in _FIGURES:
            with text_file(path) as file:
                file.write(
                    to_html(results, path.parent) if form == "html" else TEXTS[form](results)
                )
