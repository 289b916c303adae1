"""Resolve what a user asked for into scenes, methods and metrics."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

from fusekit.dataset import Dataset, Scene
from fusekit.errors import InputError, PluginError
from fusekit.fuser import FocusMapFuser, Fuser
from fusekit.fusion.loading import load_sources
from fusekit.fusion.memory import require_memory_to_score
from fusekit.fusion.task_choice import recognised_task, stated_task, suited_tasks
from fusekit.harness.areas import Area
from fusekit.harness.datasets import DatasetLike, LoadedDataset, as_dataset
from fusekit.harness.globs import GlobDataset
from fusekit.harness.loaded_scene import has_references
from fusekit.harness.methods import Methods, named_fusers, other_fusers
from fusekit.harness.outside import OutsideResults, folder_for, match_results
from fusekit.harness.scenes import checked_scenes
from fusekit.image.io.headers import Headers
from fusekit.image.io.levels import require_white
from fusekit.image.reading import images_in
from fusekit.metric import Metric
from fusekit.picture import Color, require_color
from fusekit.plugin_host.methods import in_setting
from fusekit.plugin_host.metrics import MetricLike, make_metrics
from fusekit.plugin_host.registry import installed
from fusekit.plugin_host.scripts import reload_scripts
from fusekit.suite import Suite
from fusekit.task import Evidence, Task
from fusekit.typing import Device

Folders: TypeAlias = Mapping[str, str | os.PathLike[str]]

_VOTING_SCENES = 5

log = logging.getLogger(__name__)


class CommonArea(NamedTuple):
    """The area of a scene that is scored, its share of the scene, and each cropped result's."""

    area: Area
    share: float
    crops: Mapping[str, Area]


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
    data_folder, patterns
        Where a user's own scenes lie, and any ``--source`` patterns that picked them.
    ranked_by
        The metrics that decide the rank: the suite's choice, or all that the user named.
    common
        Whether to score only what every outside result covers. That fills `areas`, by scene, and
        `left_out`: the scenes that were dropped, each with the labels that lack it.
    """

    dataset: str
    title: str
    task: Task
    suite: Suite
    scenes: Sequence[Scene]
    fusers: Mapping[str, Fuser]
    metrics: Sequence[Metric]
    optional: frozenset[str]
    outside: Mapping[str, OutsideResults]
    is_registered: bool
    data_folder: Path | None
    patterns: Sequence[str]
    ranked_by: frozenset[str]
    white: int | None
    common: bool
    areas: Mapping[str, CommonArea] = field(default_factory=dict)
    left_out: Mapping[str, Sequence[str]] = field(default_factory=dict)


def make_plan(
    methods: Methods,
    dataset: DatasetLike | None,
    *,
    suite: Suite | str | None = None,
    metrics: Iterable[MetricLike] | str = (),
    task: str | None = None,
    limit: int | None = None,
    device: Device | None = None,
    results: Folders | None = None,
    color: Color | None = None,
    white: int | None = None,
    scenes: Iterable[str] | str = (),
    common: bool = False,
    one_of_several: bool = False,
) -> Plan:
    """Check every name and option first, and only then touch the data.

    Where the data set is `one_of_several`, some of the `scenes` may be another's, and each folder
    of `results` must have a subfolder for it.
    """
    registry, results = installed(), results or {}
    if limit is not None and limit < 1:
        raise InputError(f"The limit must be at least 1, not {limit}.")
    require_white(white)
    if color is not None:
        require_color(color)
    reload_scripts()
    named, wants_all = named_fusers(methods)
    if not (named or wants_all or results):
        raise InputError("A run needs at least one method, or a folder of results.")
    if not all(label.strip() for label in (*named, *results)):
        raise InputError("A method's label must not be empty.")
    suite = registry.suites.find(suite) if isinstance(suite, str) else suite
    chosen = make_metrics([metrics] if isinstance(metrics, str) else metrics)

    stated = stated_task(task or (suite.task if suite else None), named.values())
    data = as_dataset(_demo_dataset(stated, named.values()) if dataset in (None, "") else dataset)
    origin = data.origin if isinstance(data, LoadedDataset) else data
    names = [scenes] if isinstance(scenes, str) else list(scenes)
    picked = checked_scenes(data, limit, names, needs_all=not one_of_several)
    if data.task and not task:
        stated = registry.tasks.find(data.task)
    kind = stated or _task_of(picked, named.values(), white)
    suite = suite or registry.suites.find(kind.default_suite)
    if color:
        suite = replace(suite, colors={}, default_color=color)
    ranked_by = [each.name for each in chosen] or _ranking_metrics(suite, picked)

    for label, fuser in named.items():
        if kind.name not in fuser.tasks:
            log.warning("%s is not meant for %s fusion.", label, kind.name)
    others = other_fusers(kind.name, named) if wants_all else {}
    fusers = {
        label: in_setting(fuser, task=kind.name, device=device)
        for label, fuser in (named | others).items()
    }
    if unusable := [each.name for each in chosen if not _can_score(each, picked, fusers.values())]:
        raise InputError(f"{unusable[0]} needs a ground truth or focus maps that this run lacks.")
    offered = _metrics_of(suite)
    chosen = chosen or [each for each in offered if _can_score(each, picked, fusers.values())]
    distinct = list({each.name: each for each in chosen}.values())
    if taken := [label for label in results if label in fusers]:
        raise InputError(f"{taken[0]} names both a method and outside results. Rename the results.")
    outside = {
        label: _outside_results(label, Path(folder).expanduser(), data.name, picked, one_of_several)
        for label, folder in results.items()
    }
    return Plan(
        dataset=data.name,
        title=data.title,
        task=kind,
        suite=suite,
        scenes=picked,
        fusers=fusers,
        metrics=distinct,
        optional=frozenset(others),
        outside=outside,
        is_registered=any(origin is each for each in registry.datasets.values()),
        data_folder=_folder_of(origin, dataset),
        patterns=origin.sources if isinstance(origin, GlobDataset) else (),
        ranked_by=frozenset(ranked_by),
        white=white,
        common=common,
    )


def _outside_results(
    label: str, folder: Path, dataset: str, scenes: Sequence[Scene], one_of_several: bool
) -> OutsideResults:
    names, own = [scene.name for scene in scenes], folder_for(dataset, folder)
    if one_of_several and not own and folder.is_dir():  # Scenes of two data sets may share a name.
        raise InputError(
            f"With several data sets, {folder} needs a subfolder for each, but has none called "
            f"{dataset}."
        )
    is_own = own and (one_of_several or not (images_in(folder) or dataset in names))
    return match_results(label, own if own and is_own else folder, names)


def _metrics_of(suite: Suite) -> Iterator[Metric]:
    metrics = installed().metrics
    for name in suite.metrics:
        try:
            yield metrics.find(name)
        except PluginError as clash:
            log.warning("Skipped %s. %s", name, clash)


def _ranking_metrics(suite: Suite, scenes: Sequence[Scene]) -> Sequence[str]:
    metrics = installed().metrics
    on_truth = {name for name in metrics if metrics[name].sources == "truth"}
    has_truth = all(scene.truth is not None for scene in scenes)
    fitting = [name for name in suite.ranked_by if (name in on_truth) == has_truth]
    return fitting or suite.ranked_by or suite.metrics


def _folder_of(data: Dataset, given: DatasetLike | None) -> Path | None:
    if isinstance(folder := getattr(data, "folder", None), Path):
        return folder.resolve()
    if isinstance(given, str | os.PathLike) and given not in installed().datasets:
        return Path(given).expanduser().resolve()
    return None


def _demo_dataset(stated: Task | None, fusers: Collection[Fuser]) -> str:
    if not (tasks := [stated] if stated else suited_tasks(fusers)):
        raise InputError("These methods have no task in common. Name a data set or a task.")
    # With no other clue, the tasks that a method suits by default come first.
    return min(tasks, key=lambda task: task.name not in Fuser.tasks).demo_dataset


def _task_of(scenes: Sequence[Scene], fusers: Collection[Fuser], white: int | None) -> Task:
    def readable() -> Iterator[Evidence]:
        for scene in scenes[:_VOTING_SCENES]:
            with suppress(InputError):  # Its jobs will report it.
                require_memory_to_score(headers := Headers(scene.sources), {})
                yield load_sources(headers, white).evidence()

    task = recognised_task(readable(), fusers)
    log.info("Treating the scenes as the task %s. If they are not, give the task.", task.name)
    return task


def _can_score(metric: Metric, scenes: Sequence[Scene], fusers: Iterable[Fuser]) -> bool:
    if metric.sources == "map" and not any(isinstance(fuser, FocusMapFuser) for fuser in fusers):
        return False
    return any(has_references(scene, metric) for scene in scenes)
