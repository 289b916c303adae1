"""Resolve what a user asked for into scenes, methods and metrics."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeAlias

from fusekit.api import guess_task, require_task
from fusekit.dataset import Dataset, Scene
from fusekit.errors import FusekitError, InputError, PluginError
from fusekit.fuser import TASKS, Device, FocusMapFuser, FunctionFuser, Fuser, Task
from fusekit.guards import guard_metric
from fusekit.harness.loaded import has_references
from fusekit.harness.outside import OutsideResults, match_results
from fusekit.harness.scenes import checked_scenes
from fusekit.image.sources import load_sources
from fusekit.methods import Method, in_setting, make_fuser
from fusekit.metric import Metric, MetricFunction
from fusekit.options import required_options
from fusekit.registry import installed
from fusekit.suite import Suite

Methods: TypeAlias = Method | Iterable[Method] | Mapping[str, Method]
DatasetLike: TypeAlias = Dataset | str | os.PathLike[str]
MetricLike: TypeAlias = str | Metric | MetricFunction
Folders: TypeAlias = Mapping[str, str | os.PathLike[str]]

_ALL = "all"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """Everything that a run will do.

    Attributes
    ----------
    fusers
        By the label that they have in the tables.
    optional
        The labels that came from ``all``. They are skipped if their weights cannot be fetched.
    outside
        The images that other programs made, by label.
    is_registered
        Whether the data set is a plugin's, and not merely a folder of the same name.
    """

    dataset: str
    task: Task
    suite: Suite
    scenes: Sequence[Scene]
    fusers: Mapping[str, Fuser]
    metrics: Sequence[Metric]
    optional: frozenset[str]
    outside: Mapping[str, OutsideResults]
    is_registered: bool


def make_plan(
    methods: Methods,
    dataset: DatasetLike | None,
    suite: Suite | str | None,
    metrics: Iterable[MetricLike] | str,
    task: Task | None,
    limit: int | None,
    device: Device | None,
    results: Folders,
) -> Plan:
    """Check every name and option first, and only then touch the data."""
    registry = installed()
    require_task(task)
    if limit is not None and limit < 1:
        raise InputError(f"The limit must be at least 1, not {limit}.")
    named, wants_all = _named_fusers(methods)
    if not (named or wants_all or results):
        raise InputError("A run needs at least one method, or a folder of results.")
    if not all(label.strip() for label in (*named, *results)):
        raise InputError("A method's label must not be empty.")
    suite = registry.suites.find(suite) if isinstance(suite, str) else suite
    chosen = [_as_metric(each) for each in ([metrics] if isinstance(metrics, str) else metrics)]

    suited = [each for each in TASKS if all(each in fuser.tasks for fuser in named.values())]
    hinted = task or (suite.task if suite else None) or (suited[0] if len(suited) == 1 else None)
    if dataset is None and not (hinted or suited):
        raise InputError("These methods have no task in common. Name a data set or a task.")
    data = _as_dataset(dataset or f"demo_{hinted or suited[0]}")
    scenes = checked_scenes(data, limit)
    task = task or data.task or hinted or _task_of(scenes)
    suite = suite or registry.suites.find(task)

    for label, fuser in named.items():
        if task not in fuser.tasks:
            log.warning("%s is not meant for %s fusion.", label, task)
    others = _other_fusers(task, named) if wants_all else {}
    fusers = {
        label: in_setting(fuser, task=task, device=device)
        for label, fuser in (named | others).items()
    }
    if unusable := [each.name for each in chosen if not _can_score(each, scenes, fusers.values())]:
        raise InputError(f"{unusable[0]} needs a ground truth or focus maps that this run lacks.")
    offered = _metrics_of(suite)
    chosen = chosen or [each for each in offered if _can_score(each, scenes, fusers.values())]
    distinct = list({each.name: each for each in chosen}.values())
    if taken := [label for label in results if label in fusers]:
        raise InputError(f"{taken[0]} names both a method and outside results. Rename the results.")
    outside = {
        label: match_results(label, Path(folder).expanduser(), [scene.name for scene in scenes])
        for label, folder in results.items()
    }
    registered = any(data is each for each in registry.datasets.values())
    optional = frozenset(others)
    return Plan(data.name, task, suite, scenes, fusers, distinct, optional, outside, registered)


def _named_fusers(methods: Methods) -> tuple[dict[str, Fuser], bool]:
    if isinstance(methods, Mapping):
        return {label: make_fuser(method) for label, method in methods.items()}, False
    listed = [methods] if isinstance(methods, str | Fuser) or callable(methods) else list(methods)
    fusers: dict[str, Fuser] = {}
    for method in listed:
        if method != _ALL:
            fuser = make_fuser(method)
            label = method.strip() if isinstance(method, str) else _label(fuser)
            if fusers.setdefault(label, fuser) != fuser:
                raise InputError(f"Two methods are called {label}. Name them: pass a dict.")
    return fusers, _ALL in listed


def _label(fuser: Fuser) -> str:
    if isinstance(fuser, FunctionFuser):
        return fuser.name
    defaults = {field.name: field.default for field in fields(fuser)}
    changed = [f"{k}={v}" for k, v in fuser.options.items() if repr(v) != repr(defaults[k])]
    return f"{fuser.name}:{','.join(changed)}" if changed else fuser.name


def _other_fusers(task: Task, named: Mapping[str, Fuser]) -> dict[str, Fuser]:
    """Make every other method of the task that needs no option, and can be made."""
    methods, fusers = installed().methods, {}
    for name, clash in methods.clashes().items():
        log.warning("Skipped %s. %s", name, clash)
    for name, method in sorted(methods.items()):
        if task in method.tasks and name not in named and not required_options(method):
            try:
                fusers[name] = make_fuser(method)
            except FusekitError as error:
                log.warning("Skipped %s. %s", name, error)
    return fusers


def _metrics_of(suite: Suite) -> Iterator[Metric]:
    metrics = installed().metrics
    for name in suite.metrics:
        try:
            yield metrics.find(name)
        except PluginError as clash:
            log.warning("Skipped %s. %s", name, clash)


def _as_metric(metric: Any) -> Metric:
    if isinstance(metric, str):
        return installed().metrics.find(metric)
    if not isinstance(declared := getattr(metric, "metric", metric), Metric):
        raise InputError(f"A metric is an id or comes from the @metric decorator, not {metric!r}.")
    return guard_metric(declared)


def _as_dataset(dataset: DatasetLike) -> Dataset:
    registry = installed()
    if isinstance(dataset, Dataset):
        return dataset
    if isinstance(dataset, str) and dataset in registry.datasets:
        if Path(dataset).is_dir():
            log.warning("Using the data set %s. For the folder, write ./%s", dataset, dataset)
        return registry.datasets[dataset]
    if (folder := Path(dataset).expanduser()).is_dir():
        return registry.open_folder(folder)
    if isinstance(dataset, str) and len(folder.parts) == 1 and not folder.exists():
        return registry.datasets.find(dataset)
    raise InputError(f"{folder} is not a folder.")


def _task_of(scenes: Sequence[Scene]) -> Task:
    votes: Counter[Task] = Counter()
    for scene in scenes[:5]:
        try:
            votes[guess_task(load_sources(scene.sources).images)] += 1
        except InputError:
            continue  # Its jobs will report it.
    task = votes.most_common(1)[0][0] if votes else TASKS[0]
    log.info("Treating the scenes as multi-%s. If they are not, give the task.", task)
    return task


def _can_score(metric: Metric, scenes: Sequence[Scene], fusers: Iterable[Fuser]) -> bool:
    if metric.sources == "map" and not any(isinstance(fuser, FocusMapFuser) for fuser in fusers):
        return False
    return any(has_references(scene, metric) for scene in scenes)
