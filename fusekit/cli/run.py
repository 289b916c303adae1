"""``fusekit run``."""

from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path
from typing import get_args

import click

from fusekit.cli.shared_options import white_option
from fusekit.files import safe_name
from fusekit.harness.globs import GlobDataset
from fusekit.harness.plan import Plan, make_plan
from fusekit.harness.resume import OtherDataError
from fusekit.harness.run import DEFAULT_TIMEOUT, Executor, execute
from fusekit.picture import Color
from fusekit.text import printable
from fusekit.threads import thread_count
from fusekit.typing import Device

# Unless a device is named, each worker imports torch to look for one. Threads use the other cores.
_MOST_WORKERS_WITH_NETWORKS = 8


def _folders(_context: object, _option: object, pairs: tuple[str, ...]) -> dict[str, str]:
    folders: dict[str, str] = {}
    for pair in pairs:
        name, _, folder = pair.partition("=")
        if not (name and folder):
            raise click.BadParameter(f"'{pair}' is not of the form NAME=FOLDER.")
        if folders.setdefault(name, folder) != folder:
            raise click.BadParameter(f"Two folders are called {name}.")
    return folders


@click.command()
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="[LABEL=]NAME[:KEY=VALUE,...]",
    help="An installed method, FILE.py:NAME for your own, or 'all'. Tables print the LABEL."
    " May be repeated.",
)
@click.option(
    "--results",
    "folders",
    multiple=True,
    callback=_folders,
    metavar="NAME=FOLDER",
    help="Score the images that another program made. May be repeated.",
)
@click.option("--dataset", metavar="NAME|FOLDER", help="[default: the demo set of the task]")
@click.option(
    "--source",
    "sources",
    multiple=True,
    metavar="GLOB",
    help="The files of one source, in place of --dataset. Repeat it for each source.",
)
@click.option("--truth", metavar="GLOB", help="The ground truth that goes with --source.")
@click.option("--suite", metavar="NAME", help="Preprocessing and metrics.  [default: the task's]")
@click.option(
    "--metric", "metrics", multiple=True, metavar="ID", help="Use these, not the suite's."
)
@click.option("--color", type=click.Choice(get_args(Color)), help="[default: the suite's rule]")
@white_option
@click.option("--task", metavar="NAME", help="Where the data set does not tell.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Use only the first N scenes.")
@click.option(
    "--workers",
    type=click.IntRange(0),
    metavar="N",
    help="Worker processes. 0 runs the jobs in this one, for a debugger.  [default: one per core]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Send the jobs to this Dask scheduler.")
@click.option("--device", type=click.Choice(get_args(Device)), help="For the learned methods.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=DEFAULT_TIMEOUT,
    show_default=True,
    metavar="SECONDS",
    help="Stop a job that takes longer, and record it as failed.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The run folder.  [default: runs/DATASET]",
)
def run(
    methods: tuple[str, ...],
    folders: dict[str, str],
    dataset: str | None,
    sources: tuple[str, ...],
    truth: str | None,
    suite: str | None,
    metrics: tuple[str, ...],
    color: Color | None,
    white: int | None,
    task: str | None,
    limit: int | None,
    workers: int | None,
    scheduler: str | None,
    device: Device | None,
    timeout: float,
    out: Path | None,
) -> None:
    """Fuse a data set with each method, score the results and rank the methods.

    Repeat the command to resume a stopped run. Only what is new or changed is computed.
    """
    from fusekit.report.terminal import print_table

    if (sources and dataset) or (truth and not sources):
        raise click.UsageError("Give either --dataset, or --source with any --truth.")
    plan = make_plan(
        methods,
        GlobDataset(sources, truth) if sources else dataset,
        suite=suite,
        metrics=metrics,
        task=task,
        limit=limit,
        device=device,
        results=folders,
        color=color,
        white=white,
    )
    if workers is None:
        workers = 0 if scheduler else _default_workers(plan)
    executor = Executor(workers, scheduler, timeout)
    for folder in [out] if out else _default_folders(plan):
        try:
            results = execute(plan, folder, executor, progress=True)
            break
        except OtherDataError:
            if out:
                raise
    print_table(results)
    place = printable(str(folder))
    click.echo(f"\nThe images, the scores and report.html are in {place}", err=True)
    if results.failures:
        raise click.ClickException("\n".join(["Some jobs failed.", *results.failures]))


def _default_folders(plan: Plan) -> Iterator[Path]:
    """Yield ``runs/NAME``, and then a folder for each further data set of that name."""
    suffix = "" if plan.suite.name == plan.task.default_suite else f"-{plan.suite.name}"
    parent = f"{plan.data_folder.parent.name}-" if plan.data_folder else ""
    names = chain([plan.dataset, parent + plan.dataset], (f"{plan.dataset}-{n}" for n in count(2)))
    return (Path("runs", safe_name(name + suffix)) for name in names)


def _default_workers(plan: Plan) -> int:
    if any(fuser.options.get("device") == "auto" for fuser in plan.fusers.values()):
        return min(thread_count(), _MOST_WORKERS_WITH_NETWORKS)
    return thread_count()
