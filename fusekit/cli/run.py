"""``fusekit run``."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import get_args

import click

from fusekit.cli.shared_options import white_option
from fusekit.errors import InputError
from fusekit.files import safe_name
from fusekit.harness.datasets import DatasetLike
from fusekit.harness.globs import GlobDataset
from fusekit.harness.plan import Plan, make_plan
from fusekit.harness.resume import OtherDataError
from fusekit.harness.run import DEFAULT_TIMEOUT, Executor, execute
from fusekit.picture import Color
from fusekit.results.results import Results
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
@click.option(
    "--common",
    is_flag=True,
    help="Where --results are cropped or lack a scene, score every method on what all cover.",
)
@click.option(
    "--dataset",
    "datasets",
    multiple=True,
    metavar="NAME|FOLDER",
    help="May be repeated: each gets its own run folder.  [default: the demo set of the task]",
)
@click.option("--scene", "scenes", multiple=True, metavar="NAME", help="Use only these scenes.")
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
    "--metric",
    "metrics",
    multiple=True,
    metavar="ID|FILE.py:NAME",
    help="Use these, not the suite's.",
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
    help="The run folder, or the parent of several data sets'.  [default: runs/DATASET]",
)
def run(
    methods: tuple[str, ...],
    folders: dict[str, str],
    common: bool,
    datasets: tuple[str, ...],
    scenes: tuple[str, ...],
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

    if (sources and datasets) or (truth and not sources):
        raise click.UsageError("Give either --dataset, or --source with any --truth.")
    data: list[DatasetLike | None] = [GlobDataset(sources, truth)] if sources else []
    data = data or [*dict.fromkeys(datasets)] or [None]
    plans = [
        make_plan(
            methods,
            dataset,
            suite=suite,
            metrics=metrics,
            task=task,
            limit=limit,
            scenes=scenes,
            device=device,
            results=folders,
            common=common,
            color=color,
            white=white,
            one_of_several=len(data) > 1,
        )
        for dataset in data
    ]
    found = {scene.name for plan in plans for scene in plan.scenes}
    if not limit and (unknown := [name for name in scenes if name not in found]):
        raise InputError(f"None of the data sets has a scene '{unknown[0]}'.")
    failures = []
    for plan in plans:
        default_workers = 0 if scheduler else _default_workers(plan)
        executor = Executor(default_workers if workers is None else workers, scheduler, timeout)
        if out and len(plans) == 1:
            results = execute(plan, out, executor, progress=True)
        else:
            results = _execute_in_own_folder(plan, out or Path("runs"), executor)
        print_table(results)
        place = printable(str(results.folder))
        click.echo(f"\nThe images, the scores and report.html are in {place}", err=True)
        failures += [f"{plan.dataset}: {each}" if plans[1:] else each for each in results.failures]
    if failures:
        raise click.ClickException("\n".join(["Some jobs failed.", *failures]))


def _execute_in_own_folder(plan: Plan, parent: Path, executor: Executor) -> Results:
    names = _folder_names(plan)
    while True:
        with suppress(OtherDataError):
            return execute(plan, parent / next(names), executor, progress=True)


def _folder_names(plan: Plan) -> Iterator[str]:
    """Yield the data set's name, and then one for each further data set of that name."""
    suffix = "" if plan.suite.name == plan.task.default_suite else f"-{plan.suite.name}"
    parent = f"{plan.data_folder.parent.name}-" if plan.data_folder else ""
    names = chain([plan.dataset, parent + plan.dataset], (f"{plan.dataset}-{n}" for n in count(2)))
    return (safe_name(name + suffix) for name in names)


def _default_workers(plan: Plan) -> int:
    if any(fuser.options.get("device") == "auto" for fuser in plan.fusers.values()):
        return min(thread_count(), _MOST_WORKERS_WITH_NETWORKS)
    return thread_count()
