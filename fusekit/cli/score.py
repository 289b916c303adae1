"""``fusekit score``."""

import json
import math
from pathlib import Path
from typing import get_args

import click

from fusekit.cli.shared_options import white_option
from fusekit.errors import NotApplicableError
from fusekit.fuser import Fuser
from fusekit.fusion.memory import require_memory_to_score
from fusekit.fusion.scoring import load_for_scoring, read_result, require_size
from fusekit.image.io.headers import Headers
from fusekit.metric import Metric
from fusekit.picture import Color, Picture
from fusekit.plugin_host.metrics import make_metrics
from fusekit.plugin_host.registry import installed

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("fused", type=_PATH)
@click.argument("sources", nargs=-1, required=True, type=_PATH, metavar="SOURCE...")
@click.option(
    "--metric",
    "names",
    multiple=True,
    metavar="ID|FILE.py:NAME",
    help="May be repeated.  [default: those of the exposure and focus suites]",
)
@click.option("--color", type=click.Choice(get_args(Color)), default="channels", show_default=True)
@white_option
@click.option("--json", "as_json", is_flag=True, help="Print one object. No score is null.")
def score(
    fused: Path,
    sources: tuple[Path, ...],
    names: tuple[str, ...],
    color: Color,
    white: int | None,
    as_json: bool,
) -> None:
    """Score one fused image against its sources."""
    metrics = make_metrics(names) or _default_metrics()
    headers = Headers(sources)
    require_size(fused, headers.shape)
    require_memory_to_score(headers, dict.fromkeys(metrics, color))
    stack = load_for_scoring(headers, white)
    pictures = list(map(Picture, stack.images, headers.labels))
    result = Picture(stack.from_file_scale(read_result(fused, stack)), str(fused))

    values, texts = {}, {}
    for metric in metrics:
        try:
            values[metric.name] = value = metric.score(result, pictures, color)
            texts[metric.name] = "undefined" if math.isnan(value) else f"{value:.6f}"
        except NotApplicableError as error:
            if names:
                raise
            values[metric.name], texts[metric.name] = math.nan, f"not applicable: {error}"
    if as_json:
        defined = {name: None if math.isnan(value) else value for name, value in values.items()}
        # JSON has no infinity, but every parser reads this number as one.
        click.echo(json.dumps(defined).replace("Infinity", "1e999"))
    else:
        for name, text in texts.items():
            click.echo(f"{name:<{max(map(len, texts))}}  {text}")


def _default_metrics() -> list[Metric]:
    registry = installed()
    suites = (registry.suites.find(registry.tasks.find(task).default_suite) for task in Fuser.tasks)
    names = dict.fromkeys(name for suite in suites for name in suite.metrics)
    metrics = map(registry.metrics.find, names)
    return [metric for metric in metrics if metric.sources in ("any", "pair", "none")]
