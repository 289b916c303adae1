"""``fusekit compare``."""

from pathlib import Path

import click

from fusekit.regression.compare import DEFAULT_TOLERANCE, load_scores
from fusekit.regression.compare import compare as compare_scores
from fusekit.text import printable


def _tolerances(_context: object, _option: object, texts: tuple[str, ...]) -> dict[str, float]:
    parts = (text.rpartition("=") for text in texts)  # A method's options have "=" too.
    try:
        return {method: float(number) for method, _, number in parts}
    except ValueError:
        raise click.BadParameter("Give a number, or METHOD=NUMBER.") from None


@click.command()
@click.argument("old", type=click.Path(path_type=Path))
@click.argument("new", type=click.Path(path_type=Path))
@click.option(
    "--tolerance",
    "tolerances",
    multiple=True,
    callback=_tolerances,
    metavar="[METHOD=]NUMBER",
    help="How far a score may move: absolute up to a score of 1, relative above. May be repeated."
    f"  [default: {DEFAULT_TOLERANCE}]",
)
@click.option("--strict", is_flag=True, help="Also fail if NEW has scores that OLD lacks.")
@click.option(
    "--allow-skips", is_flag=True, help="Let a method be missing if its weights cannot be fetched."
)
@click.option(
    "--accept", "accepts", is_flag=True, help="Write NEW's scores to the CSV file OLD, and pass."
)
def compare(
    old: Path,
    new: Path,
    tolerances: dict[str, float],
    strict: bool,
    allow_skips: bool,
    accepts: bool,
) -> None:
    """Show which scores moved between two runs, and fail if any did.

    OLD and NEW are run folders or scores.csv files. A missing method, scene or metric, a newly
    failed job and a new NaN fail too.
    """
    from fusekit.regression.accept import accept

    tolerance = tolerances.pop("", DEFAULT_TOLERANCE)
    if accepts:
        changes = accept(old.expanduser(), load_scores(new), tolerance, tolerances)
        if changes is not None:
            click.echo("\n".join([*changes.details(), changes.summary]))
        click.echo(f"Accepted: {printable(str(old))} holds the new scores.", err=True)
        return
    comparison = compare_scores(
        old,
        new,
        tolerance=tolerance,
        method_tolerances=tolerances,
        strict=strict,
        allow_skips=allow_skips,
    )
    click.echo(comparison)
    if not comparison:
        raise SystemExit(1)
