"""``fusekit report``."""

from collections.abc import Sequence
from pathlib import Path

import click

from fusekit.errors import InputError
from fusekit.report.style import COLUMNS, TEXT_CENTIMETRES, WIDE, Style
from fusekit.text import printable

_TEXTS = {
    "html": Path("report.html"),
    "latex": Path("table.tex"),
    "markdown": Path("table.md"),
    "csv": Path("table.csv"),
    "json": Path("results.json"),
    "bibtex": Path("references.bib"),
}
_PICTURES = ("pdf", "png")
_FIGURES = {"panels": "figure", "differences": "differences", "curves": "curves"}
_FORMATS = {path.suffix: form for form, path in _TEXTS.items()} | {f".{x}": x for x in _PICTURES}


def _inset(text: str) -> tuple[int, int, int]:
    try:
        left, top, side = map(int, text.split(","))
    except ValueError:
        raise click.BadParameter(f"'{text}' is not three whole numbers.") from None
    return left, top, click.IntRange(1).convert(side, None, None)


def _decimals(text: str) -> tuple[str, int]:
    name, _, count = text.rpartition("=")
    if not count.isdecimal():
        raise click.BadParameter(f"'{text}' is neither a number nor like psnr=2.")
    return name, int(count)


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
    type=click.Choice(list(_FORMATS.values())),
    help="Write only these. One text format, with no --out, is printed.",
)
@click.option(
    "--method", "methods", multiple=True, metavar="LABEL", help="Show only these, in this order."
)
@click.option(
    "--metric", "metrics", multiple=True, metavar="ID", help="Show only these, in this order."
)
@click.option(
    "--column", "columns", multiple=True, type=click.Choice(COLUMNS), help="Add these to the table."
)
@click.option(
    "--decimals",
    multiple=True,
    type=_decimals,
    metavar="[ID=]N",
    help="Of every metric, or of one column.  [default: 4, and fewer from 10 up]",
)
@click.option("--caption", default="", help="The table's caption, as plain text.")
@click.option("--label", default="", help="The table's LaTeX label.  [default: tab:DATASET]")
@click.option(
    "--wide",
    type=click.Choice(WIDE),
    default="auto",
    help="Split a wide table into parts, or turn it so that the methods run across.",
)
@click.option(
    "--width",
    default=TEXT_CENTIMETRES,
    show_default=True,
    metavar="CM",
    help="The width of the paper's text, over all its columns.",
)
@click.option("--no-cite", is_flag=True, help="Leave the citations out of the LaTeX table.")
@click.option("--no-published", is_flag=True, help="Leave out the table of a paper's own rows.")
@click.option(
    "--figure",
    "figures",
    multiple=True,
    type=click.Choice(list(_FIGURES)),
    default=["panels"],
    show_default=True,
    help="The figures to draw: results with insets, difference maps, or scores by scene.",
)
@click.option(
    "--scene",
    "scenes",
    multiple=True,
    metavar="[DATASET/]NAME",
    help="The figures' scenes.  [default: of each data set, where the methods differ most]",
)
@click.option(
    "--inset",
    "insets",
    multiple=True,
    type=_inset,
    metavar="LEFT,TOP,SIDE",
    help="The square to magnify, in pixels: one, or one for each scene.  "
    "[default: where the methods differ most]",
)
@click.option(
    "--against",
    default="",
    metavar="truth|N|LABEL",
    help="What the difference maps subtract: the ground truth, a source or a method.  "
    "[default: truth, or else 1]",
)
@click.option("--overwrite", is_flag=True, help="Replace files that were edited, or are not ours.")
def report(
    runs: tuple[Path, ...],
    out: Path | None,
    formats: tuple[str, ...],
    methods: tuple[str, ...],
    metrics: tuple[str, ...],
    columns: tuple[str, ...],
    decimals: tuple[tuple[str, int], ...],
    caption: str,
    label: str,
    wide: str,
    width: float,
    no_cite: bool,
    no_published: bool,
    figures: tuple[str, ...],
    scenes: tuple[str, ...],
    insets: tuple[tuple[int, int, int], ...],
    against: str,
    overwrite: bool,
) -> None:
    """Export tables, references and figures for a paper.

    Runs on one data set are merged. Runs on several stand side by side.
    """
    from fusekit.report.datasets import load_runs, select_in
    from fusekit.report.figures.scenes import choose_scenes
    from fusekit.report.paper import Paper, write_paper

    if against and "differences" not in figures:
        raise click.UsageError("--against is for --figure differences.")
    datasets = select_in(load_runs(runs), methods, metrics)
    for_all = {
        id_: n for name, n in decimals if not name for run in datasets for id_ in run.metrics
    }
    style = Style(
        caption=caption,
        label=label,
        order=tuple(dict.fromkeys(methods)),
        decimals=for_all | {name: count for name, count in decimals if name},
        columns=columns,
        wide=wide,
        width=width,
        cite=not no_cite,
        published=not no_published,
    )
    shown = choose_scenes(datasets, scenes, insets)
    paper = Paper(runs=datasets, style=style, scenes=shown, against=against)
    if not out and len(formats) == 1 and formats[0] not in ("html", *_PICTURES):
        click.echo(paper.text(formats[0]).encode(), nl=False)
        return
    out = (out or runs[0] / ("merged" if runs[1:] else "paper")).expanduser()
    written = write_paper(paper, *_paths(out, formats, figures), out, overwrite)
    click.echo("\n".join(f"Wrote {printable(str(path))}" for path in written), err=True)


def _paths(
    out: Path, formats: Sequence[str], figures: Sequence[str]
) -> tuple[dict[str, Path], dict[str, list[Path]]]:
    """Return the file of each text format, and the files of each figure."""
    form = _FORMATS.get(out.suffix.lower())
    if not form or out.is_dir():
        wanted = formats or _FORMATS.values()
        texts = {each: out / name for each, name in _TEXTS.items() if each in wanted}
        endings = [each for each in _PICTURES if each in wanted]
        files = {kind: [out / f"{_FIGURES[kind]}.{x}" for x in endings] for kind in figures}
        return texts, files if endings else {}
    if set(formats) - {form}:
        raise InputError(f"{out} can hold only {form}. For other formats, give a folder.")
    if form in _TEXTS:
        return {form: out}, {}
    if figures[1:]:
        raise InputError(f"{out} can hold only one figure. For several, give a folder.")
    return {}, {figures[0]: [out]}
