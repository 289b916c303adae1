"""Join runs of one data set and suite into one table, and cut a table down."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from fusekit.errors import InputError
from fusekit.results.records import abridged
from fusekit.results.scores import Scores

if TYPE_CHECKING:
    from fusekit.results.results import Results


def merge(runs: Sequence[Results]) -> Results:
    """Methods that share a label are one where their runs agree, and else get a row each."""
    first = runs[0]
    for earlier, later in combinations(runs, 2):
        _require_comparable(earlier, later)
    scenes = {name: about for run in runs for name, about in run.scenes.items()}
    metrics = {name: about for run in runs for name, about in run.metrics.items()}
    parts = _rows_of(runs)
    methods = {label: members[0][0].methods[members[0][1]] for label, members in parts.items()}

    scores, fusions = Scores(methods, scenes, metrics), {}
    elsewhere: dict[tuple[str | None, str], Path] = {}
    for label, members in parts.items():
        for run, method in members:
            for scene in run.scenes:
                if (label, scene) not in elsewhere and (method, scene) in run.fusions:
                    fusions[label, scene] = run.fusions[method, scene]
                    if picture := run.picture(method, scene):
                        elsewhere[label, scene] = picture
                for metric in run.metrics:
                    score, held = run.scores[method, scene, metric], scores[label, scene, metric]
                    if score.status != "not_run" and held.status in ("not_run", "failed"):
                        scores[label, scene, metric] = score
    for run in runs:
        for scene in run.scenes:
            if sources := run.source_pictures(scene):
                elsewhere[None, scene] = next(iter(sources.values())).parent

    facts = first.facts | {
        "commands": [command for run in runs for command in run.facts["commands"]],
        "references": {k: v for run in runs for k, v in run.facts["references"].items()},
        "published": max((run.facts["published"] for run in runs), key=len),
        "left_out": {k: v for run in runs for k, v in run.facts.get("left_out", {}).items()},
    }
    table = replace(first, facts=facts, scenes=scenes, methods=methods, metrics=metrics)
    return replace(table, fusions=fusions, scores=scores, elsewhere=elsewhere)


def select(results: Results, methods: Sequence[str], metrics: Sequence[str]) -> Results:
    """Keep the named methods and metrics. To name none is to keep all."""
    if not (methods or metrics):
        return results
    rows = pick(results.methods, methods, "method")
    columns = pick(results.metrics, metrics, "metric")
    if methods:
        rows = {label: {**about, "named": True} for label, about in rows.items()}
    if metrics:
        columns = {name: {**about, "ranks": True} for name, about in columns.items()}
    scores = Scores(rows, results.scenes, columns)
    for key in scores:
        scores[key] = results.scores[key]
    return replace(results, methods=rows, metrics=columns, scores=scores)


def pick(known: Mapping[str, Any], names: Sequence[str], kind: str) -> dict[str, Any]:
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"The run has no {kind} '{unknown[0]}'. It has {abridged(list(known))}.")
    return {name: known[name] for name in names or known}


def _rows_of(runs: Sequence[Results]) -> dict[str, list[tuple[Results, str]]]:
    """Return, for each row of the merged table, the runs and labels that fill it."""
    rows: dict[str, list[tuple[Results, str]]] = {}
    for run in runs:
        for method in run.methods:
            label = method
            while not all(_agree(run, method, *member) for member in rows.get(label, ())):
                label += f" ({run.folder and run.folder.resolve().name})"
            rows.setdefault(label, []).append((run, method))
    return rows


def _agree(run: Results, method: str, other: Results, other_method: str) -> bool:
    """Tell whether two rows show the same images, on at least one scene and wherever both do."""
    pairs = (
        (run.fusions.get((method, scene)), other.fusions.get((other_method, scene)))
        for scene in run.scenes
    )
    checksums = [
        (a.checksum, b.checksum) for a, b in pairs if a and b and a.checksum and b.checksum
    ]
    if not checksums or any(ours != theirs for ours, theirs in checksums):
        return False
    shared = product(_common(run.scenes, other.scenes), _common(run.metrics, other.metrics))
    values = (
        (run.scores[method, scene, id_].value, other.scores[other_method, scene, id_].value)
        for scene, id_ in shared
    )
    return all(math.isnan(a - b) or math.isclose(a, b, rel_tol=1e-9) for a, b in values)


def _require_comparable(first: Results, second: Results) -> None:
    def refuse(difference: str) -> NoReturn:
        raise InputError(
            f"Cannot merge {first.folder} with {second.folder}: {difference}. "
            "Report on each by itself."
        )

    for fact in ("dataset", "suite"):
        if first.facts[fact] != second.facts[fact]:
            refuse(f"one has the {fact} {first.facts[fact]}, the other {second.facts[fact]}")
    for scene in _common(first.scenes, second.scenes):
        if _hashes(first.scenes[scene]) != _hashes(second.scenes[scene]):
            refuse(f"their images of the scene {scene} differ")
        if first.scenes[scene].get("area") != second.scenes[scene].get("area"):
            refuse(f"they score different areas of the scene {scene}")
    for metric in _common(first.metrics, second.metrics):
        ours, theirs = first.metrics[metric], second.metrics[metric]
        if any(ours[rule] != theirs[rule] for rule in ("better", "color")):
            refuse(f"they define the metric {metric} differently")


def _hashes(scene: dict[str, Any]) -> list[str | None]:
    inputs = (scene["truth"], scene["focus_map"], *scene["sources"])
    return [each and each["sha256"] for each in inputs]


def _common(first: Iterable[str], second: Mapping[str, Any]) -> list[str]:
    return [name for name in first if name in second]
