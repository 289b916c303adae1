"""Compare two runs, score by score."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

from fusekit.errors import DownloadError, InputError
from fusekit.plugin_host.methods import in_setting
from fusekit.plugin_host.registry import installed
from fusekit.regression.comparison import Comparison, Move
from fusekit.regression.scores_file import as_results, plain_name, read_scores
from fusekit.results.records import abridged
from fusekit.results.results import COSTS, Results
from fusekit.results.scores import Key

ScoresLike: TypeAlias = Results | str | os.PathLike[str]

DEFAULT_TOLERANCE = 1e-4

_LOSSES = {
    "failed": "Failed",
    "undefined": "NaN",
    "not_run": "Missing",
    "not_applicable": "No longer applicable",
}


def compare(
    old: ScoresLike,
    new: ScoresLike,
    *,
    tolerance: float = DEFAULT_TOLERANCE,
    method_tolerances: Mapping[str, float] | None = None,
    strict: bool = False,
    allow_skips: bool = False,
) -> Comparison:
    """Find the scores that moved or were lost between two runs of one data set.

    Parameters
    ----------
    old, new
        Each is a run folder, a ``scores.csv`` or the result of `fusekit.run`.
    tolerance
        How far a score may move, either way. It is absolute for scores between -1 and 1, and
        relative for larger ones.
    method_tolerances
        Other tolerances, by method.
    strict
        Also fail if `new` has scores that `old` lacks.
    allow_skips
        Let a method be missing if its weights cannot be fetched, as ``--method all`` does.

    Returns
    -------
    Comparison
        True if something was compared, and nothing moved, went missing, failed or became NaN.

    Examples
    --------
    >>> old, new = (fusekit.run({"mine": m}, metrics=["sd"], limit=1) for m in ("mean", "dwt"))
    >>> bool(compare(old, old)), bool(compare(old, new))
    (True, False)
    """
    old, new = load_scores(old), load_scores(new)
    if _essence(old.facts["dataset"]) != _essence(new.facts["dataset"]):
        raise InputError(
            f"The old scores are of the data set {old.facts['dataset']} and the new ones of "
            f"{new.facts['dataset']}, so there is nothing to compare."
        )
    tolerances = _tolerances(tolerance, method_tolerances or {}, [*old.methods, *new.methods])
    old = with_names_of(new, old)
    absent = [method for method in old.methods if method not in new.methods]
    skipped = list(filter(_lacks_weights, absent)) if allow_skips else []

    compared, moves, changes = 0, [], defaultdict[str, list[Key]](list)
    for key, after in new.scores.items():
        before = old.scores.get(key)
        if before and before.status == after.status == "ok":
            compared += 1
            if _has_moved(before.value, after.value, tolerances[key[0]]):
                moves.append(_move(key, before.value, after.value, new))
        elif change := _change(before and before.status, after.status):
            changes[change].append(key)

    problems = list(_only_in(old, new, "Missing", skipped))
    problems += [line for loss in _LOSSES.values() for line in _lines(loss, changes[loss], new)]
    notes = list(_lines("No value in either", changes["neither"], new))
    additions = [*_only_in(new, old, "New", ()), *_lines("New", changes["gained"], new)]
    (problems if strict else notes).extend(additions)
    if not compared:
        problems.append("Nothing was compared: no score has a value on both sides.")
    return Comparison(compared, moves, problems, notes, skipped)


def load_scores(scores: ScoresLike) -> Results:
    if isinstance(scores, Results):
        return scores
    if not (path := Path(scores).expanduser()).exists():
        raise InputError(f"There is no run folder or scores file {path}.")
    return Results.load(path) if path.is_dir() else read_scores(path)


def with_names_of(model: Results, results: Results) -> Results:
    """Spell names as the model does, where it is certain that they are the same."""
    methods, scenes, metrics = (
        _respellings(set(getattr(results, kind)), set(getattr(model, kind)))
        for kind in ("methods", "scenes", "metrics")
    )
    if not (methods or scenes or metrics):
        return results
    scores = {
        (methods.get(method, method), scenes.get(scene, scene), metrics.get(metric, metric)): score
        for (method, scene, metric), score in results.scores.items()
    }
    return as_results(results.facts["dataset"], scores)


def _respellings(ours: set[str], theirs: set[str]) -> dict[str, str]:
    old, new = _by_essence(ours - theirs), _by_essence(theirs - ours)
    return {old[essence]: new[essence] for essence in old.keys() & new.keys()}


def _by_essence(names: Iterable[str]) -> dict[str, str]:
    spellings = defaultdict(list)
    for name in names:
        spellings[_essence(name)].append(name)
    return {essence: names[0] for essence, names in spellings.items() if len(names) == 1}


def _essence(name: str) -> str:
    """Return what a spreadsheet leaves of a name: it makes ``7`` of ``007``."""
    name = plain_name(name)
    return name.lstrip("0") if name.isdecimal() else name


def _tolerances(default: float, own: Mapping[str, float], methods: list[str]) -> dict[str, float]:
    for value in (default, *own.values()):
        if not 0 <= value < math.inf:
            raise InputError(f"A tolerance must be a finite number, 0 or more, not {value}.")
    if unknown := sorted(set(own) - set(methods)):
        raise InputError(f"A tolerance is given for {unknown[0]}, but neither side has it.")
    return dict.fromkeys(methods, default) | dict(own)


def _lacks_weights(name: str) -> bool:
    # Only a registered name is looked up: a label in a file must never get code to run.
    method = installed().methods.get(name)
    try:
        if method and method.downloads:
            for task in method.tasks:
                in_setting(method(), task=task, device="cpu").prepare()
    except Exception as error:  # After any other fault, the method counts as missing.
        return isinstance(error, DownloadError)
    return False


def _has_moved(old: float, new: float, tolerance: float) -> bool:
    return not math.isclose(old, new, rel_tol=tolerance, abs_tol=tolerance)


def _move(key: Key, old: float, new: float, results: Results) -> Move:
    metric = installed().metrics.get(key[2])
    cost = COSTS.get(results.metrics[key[2]].get("better", metric.better if metric else ""))
    if not cost or cost(new) == cost(old):
        return Move(*key, old, new, "changed")
    return Move(*key, old, new, "better" if cost(new) < cost(old) else "worse")


def _change(before: str | None, after: str) -> str | None:
    """Name what became of a score that lacks a value on some side. None stands for no row."""
    if after == "ok":
        return "gained" if before else None
    if after == "not_applicable":
        return _LOSSES[after] if before == "ok" else None
    return "neither" if before == after else _LOSSES[after]


def _only_in(first: Results, second: Results, word: str, excused: Iterable[str]) -> Iterator[str]:
    for kind in ("methods", "scenes", "metrics"):
        known = {*getattr(second, kind), *(excused if kind == "methods" else ())}
        if names := [name for name in getattr(first, kind) if name not in known]:
            yield f"{word} {kind}: {abridged(names)}."


def _lines(word: str, keys: list[Key], results: Results) -> Iterator[str]:
    """Describe scores in one line for each method, set of metrics and error."""
    metrics, scenes = defaultdict(list), defaultdict(list)
    for key in keys:
        metrics[key[0], key[1], results.scores[key].error].append(key[2])
    for (method, scene, error), names in metrics.items():
        whose = method if len(names) == len(results.metrics) else f"{abridged(names)} of {method}"
        scenes[whose, error].append(scene)
    for (whose, error), names in scenes.items():
        yield f"{word}: {whose} on {abridged(names)}. {error}".rstrip()
