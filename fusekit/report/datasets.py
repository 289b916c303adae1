"""Put runs on several data sets side by side."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from fusekit.results.merge import merge, pick, select
from fusekit.results.results import Results


def load_runs(folders: Sequence[Path]) -> list[Results]:
    """Open run folders, and merge those of each data set and suite."""
    groups: list[list[Results]] = []
    for run in map(Results.load, folders):
        if group := next((each for each in groups if _belong_together(each[0], run)), None):
            group.append(run)
        else:
            groups.append([run])
    return [merge(group) if group[1:] else group[0] for group in groups]


def select_in(
    runs: Sequence[Results], methods: Sequence[str], metrics: Sequence[str]
) -> list[Results]:
    """Keep the named methods and metrics. Each run must have one of them, but need not have all."""
    pick({name: None for run in runs for name in run.methods}, methods, "method")
    pick({name: None for run in runs for name in run.metrics}, metrics, "metric")
    return [
        select(
            run,
            [name for name in methods if name in run.methods] or methods,
            [name for name in metrics if name in run.metrics] or metrics,
        )
        for run in runs
    ]


def dataset_titles(runs: Sequence[Results]) -> list[str]:
    """Return each run's printed name. Namesakes get their suite's name, or else their folder's."""
    titles = [run.dataset_info.title for run in runs]
    uses, suites = (
        Counter(titles),
        Counter((each.dataset_info.title, each.facts["suite"]) for each in runs),
    )
    for index, (title, run) in enumerate(zip(titles, runs, strict=True)):
        if uses[title] > 1:
            place = run.folder.resolve().name if run.folder else index + 1
            suite = run.facts["suite"]
            titles[index] += f" ({place if suites[title, suite] > 1 else f'suite {suite}'})"
    return titles


def method_order(runs: Sequence[Results]) -> list[str]:
    """Return all methods in the order in which they were named, or else best first."""
    fullest_first = sorted(runs, key=lambda run: -len(run.methods))
    methods = list(dict.fromkeys(method for run in fullest_first for method in run.order))
    if all(about.get("named") for run in runs for about in run.methods.values()):
        return methods

    def mean_rank(method: str) -> float:
        ranks = (run.mean_ranks.get(method, math.nan) for run in runs)
        return fmean([rank for rank in ranks if not math.isnan(rank)] or [math.inf])

    return sorted(methods, key=mean_rank)


def _belong_together(first: Results, second: Results) -> bool:
    if any(first.facts[fact] != second.facts[fact] for fact in ("dataset", "suite")):
        return False
    # Two folders may have one name, and one folder may have been moved.
    is_same_place = first.facts.get("origin") == second.facts.get("origin")
    return is_same_place or not _images(first).isdisjoint(_images(second))


def _images(run: Results) -> set[str]:
    return {source["sha256"] for scene in run.scenes.values() for source in scene["sources"]}
