"""``fusekit report``."""

from pathlib import Path

import click

from fusekit.errors import InputError
from fusekit.results.merge import pick, select
from fusekit.results.results import Results
from fusekit.text import printable

_FILES = {
    "html": Path("report.html"),
    "latex": Path("table.tex"),
    "markdown": Path("table.md"),
    "csv": Path("table.csv"),
    "json": Path("results.json"),
    "bibtex": Path("references.bib"),
    "pdf": Path("figure.pdf"),
    "png": Path("figure.png"),
}


def _inset(_context: object, _option: object, text: str | None) -> tuple[int, int, int] | None:
    if text is None:
        return None
    try:
        left, top, side = map(int, text.split(","))
    except ValueError:
        raise click.BadParameter(f"'{text}' is not three whole numbers.") from None
    return left, top, click.IntRange(1).convert(side, None, None)


@click.command()
@click.argument("runs", nargs=-1, required=True, metavar="RUN...", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR|FILE",
    help="A folder, or one file whose ending gives its format.  [default: RUN/paper]",
)
@click.option(
    "--format",
    "formats",
    multiple=True,
    type=click.Choice(list(_FILES)),
    help="Write only these. One text format, with no --out, is printed.",
)
@click.option("--method", "methods", multiple=True, metavar="LABEL", help="Show only these.")
@click.option("--metric", "metrics", multiple=True, metavar="ID", help="Show only these.")
@click.option(
    "--scene",
    "scenes",
    multiple=True,
    metavar="NAME",
    help="The figure's scenes.  [default: the one where the methods differ most]",
)
@click.option(
    "--inset",
    callback=_inset,
    metavar="LEFT,TOP,SIDE",
    help="The square to magnify, in pixels.  [default: where the methods differ most]",
)
@click.option("--overwrite", is_flag=True, help="Replace files that were edited, or are not ours.")
def report(
    runs: tuple[Path, ...],
    out: Path | None,
    formats: tuple[str, ...],
    methods: tuple[str, ...],
    metrics: tuple[str, ...],
    scenes: tuple[str, ...],
    inset: tuple[int, int, int] | None,
    overwrite: bool,
) -> None:
    """Merge runs, and export tables, references and a figure for a paper."""
    from fusekit.report.paper import TEXTS, guarded, write_paper

    results = select(Results.load(*runs), methods, metrics)
    pick(results.scenes, scenes, "scene")
    if not out and len(formats) == 1 and formats[0] in TEXTS:
        click.echo(TEXTS[formats[0]](results).encode(), nl=False)
        return
    out = (out or runs[0] / ("merged" if runs[1:] else "paper")).expanduser()
    paths = _paths(out, formats)
    with guarded(list(paths.values()), out, overwrite):
        write_paper(results, paths, scenes, inset)
    click.echo("\n".join(f"Wrote {printable(str(path))}" for path in paths.values()), err=True)


def _paths(out: Path, formats: tuple[str, ...]) -> dict[str, Path]:
    named = [form for form, file in _FILES.items() if file.suffix == out.suffix.lower()]
    if not named or out.is_dir():
        return {form: out / _FILES[form] for form in formats or _FILES}
    if set(formats) - set(named):
        raise InputError(f"{out} can hold only {named[0]}. For other formats, give a folder.")
    return {named[0]: out}
