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
from fusekit.fusion.scoring import fits_inside, load_for_scoring, read_result, require_size
from fusekit.fusion.scoring_threads import score_together
from fusekit.harness.areas import CropFinder
from fusekit.image.io.headers import Headers
from fusekit.image.reading import only_page
from fusekit.metric import Metric
from fusekit.picture import Color, Picture
from fusekit.plugin_host.metrics import make_metrics
from fusekit.plugin_host.registry import installed
from fusekit.text import printable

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
@click.option("--common", is_flag=True, help="If FUSED is a crop, score the area that it shows.")
@click.option("--json", "as_json", is_flag=True, help="Print one object. No score is null.")
def score(
    fused: Path,
    sources: tuple[Path, ...],
    names: tuple[str, ...],
    color: Color,
    white: int | None,
    common: bool,
    as_json: bool,
) -> None:
    """Score one fused image against its sources."""
    metrics = make_metrics(names) or _default_metrics()
    require_memory_to_score(headers := Headers(sources), dict.fromkeys(metrics, color))
    result, pictures = _load(fused, headers, white, common)

    obstacles = {}
    for metric in metrics:
        try:
            metric.require_applicable(result, len(pictures))
        except NotApplicableError as error:
            if names:
                raise
            obstacles[metric.name] = f"not applicable: {error}"
    applicable = [metric for metric in metrics if metric.name not in obstacles]
    values = {metric.name: math.nan for metric in metrics}
    values |= score_together(applicable, result, pictures, color)
    if as_json:
        defined = {name: None if math.isnan(value) else value for name, value in values.items()}
        # JSON has no infinity, but every parser reads this number as one.
        click.echo(json.dumps(defined).replace("Infinity", "1e999"))
    else:
        for name, value in values.items():
            text = obstacles.get(name, "undefined") if math.isnan(value) else f"{value:.6f}"
            click.echo(f"{printable(name):<{max(map(len, values))}}  {text}")


def _load(
    fused: Path, headers: Headers, white: int | None, common: bool
) -> tuple[Picture, list[Picture]]:
    is_crop = common and fits_inside(only_page(fused).shape, headers.shape)
    if not is_crop:
        require_size(fused, headers.shape, "If it is a crop, --common scores the area it shows.")
    stack = load_for_scoring(headers, white)
    image, sources = stack.from_file_scale(read_result(fused, stack)), stack.images
    if is_crop:
        area = CropFinder(sources).locate(image, str(fused))
        place = f"{area.width}x{area.height} pixels from column {area.left}, row {area.top}"
        click.echo(f"Scoring the area that it shows: {place}.", err=True)
        sources = list(map(area.cut, sources))
    return Picture(image, str(fused)), list(map(Picture, sources, headers.labels))


def _default_metrics() -> list[Metric]:
    registry = installed()
    suites = (registry.suites.find(registry.tasks.find(task).default_suite) for task in Fuser.tasks)
    names = dict.fromkeys(name for suite in suites for name in suite.metrics)
    metrics = map(registry.metrics.find, names)
    return [metric for metric in metrics if metric.sources in ("any", "pair", "none")]
