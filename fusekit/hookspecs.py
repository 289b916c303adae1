"""The hooks through which every task, method, metric, data set, suite and command arrives.

A plugin is a module named by an entry point in the ``fusekit`` group. It implements any of these
functions under `hookimpl`. Every command imports it, so it must import nothing heavy at the top.
"""
# mypy: disable-error-code="empty-body"

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from pathlib import Path

    import click

    from fusekit.dataset import Dataset
    from fusekit.fuser import Fuser
    from fusekit.metric import Metric
    from fusekit.suite import Suite
    from fusekit.task import Task

hookspec = pluggy.HookspecMarker("fusekit")
hookimpl = pluggy.HookimplMarker("fusekit")


@hookspec
def register_tasks() -> Iterable[Task]:
    """Return kinds of fusion."""


@hookspec
def register_methods() -> Iterable[type[Fuser]]:
    """Return the classes of fusion methods."""


@hookspec
def register_metrics() -> Iterable[Metric]:
    """Return metrics, or functions made by the `metric` decorator."""


@hookspec
def register_datasets() -> Iterable[Dataset]:
    """Return data sets."""


@hookspec(firstresult=True)
def open_folder(folder: Path) -> Dataset | None:
    """Return the data set that a user's folder holds, or None to leave it to other plugins."""


@hookspec
def register_suites() -> Iterable[Suite]:
    """Return evaluation suites."""


@hookspec
def register_references() -> Iterable[Path]:
    """Return BibTeX files.

    A report cites an entry for each thing that its keywords name, as in
    ``keywords = {method:gff, metric:qabf, dataset:mefb, suite:mefb}``. An entry's closing brace
    starts a line.
    """


@hookspec
def register_commands() -> Iterable[click.Command]:
    """Return subcommands of ``fusekit``."""


@hookspec
def register_trainers() -> Iterable[click.Command]:
    """Return subcommands of ``fusekit train``, each named after its method."""
