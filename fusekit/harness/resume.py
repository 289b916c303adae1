"""Reconcile a plan with what a run folder already holds, and list the jobs that remain."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from shutil import rmtree
from typing import Any

from fusekit.dataset import ImageSource, Scene
from fusekit.errors import InputError
from fusekit.files import sha256_of
from fusekit.fuser import Fuser
from fusekit.harness.jobs import Job
from fusekit.harness.keys import code_key, content_key, digest, method_key
from fusekit.harness.plan import Plan
from fusekit.harness.provenance import environment
from fusekit.harness.references import references
from fusekit.metric import Metric
from fusekit.plugin_host.faults import describe_error
from fusekit.plugin_host.functions import FunctionFuser
from fusekit.plugin_host.method_files import FromFile
from fusekit.plugin_host.private_copies import is_built_in
from fusekit.plugin_host.registry import installed
from fusekit.results import layout
from fusekit.results.local_paths import relative_to
from fusekit.results.records import FusionRecord, Outcome
from fusekit.results.store import Entry, Store
from fusekit.task import Task

_UNREGISTERED: dict[str, Any] = {"method": None, "options": {}, "references": {}}
_UNREADABLE = Entry(digest("unreadable"), {"truth": None, "focus_map": None, "sources": []})

log = logging.getLogger(__name__)


class OtherDataError(InputError):
    """A run folder holds the results of another data set of the same name."""


def enter_plan(plan: Plan, store: Store, folder: Path | None) -> Plan:
    """Record a plan, and return it with the metrics of the folder's earlier runs added."""
    methods = {label: _method_entry(fuser, plan.task) for label, fuser in plan.fusers.items()}
    methods |= {label: _outside_entry(label, each.folder) for label, each in plan.outside.items()}
    facts = store.facts
    for fact, value in {"dataset": plan.dataset, "suite": plan.suite.name}.items():
        if facts.get(fact, value) != value:
            raise InputError(
                f"{folder} holds a run with the {fact} {facts[fact]}, not {value}. "
                "Choose another folder."
            )
    scenes = _scene_entries(plan, store)
    if folder:
        if _holds_other_data(plan, scenes, store):
            raise OtherDataError(
                f"{folder} holds a run on another data set called {plan.dataset}. "
                "Choose another folder."
            )
        _require_own_places(plan, [*store.keys("methods"), *methods], folder)
        for table in (layout.SCORES, layout.SUMMARY, layout.REPORT):  # They go out of date now.
            (folder / table).unlink(missing_ok=True)
    for label in store.entries("methods"):
        store.drop_failures_of(label)
    store.note(**_facts_of(plan), commands=[*facts.get("commands", []), environment()])
    _declare_scenes(scenes, store, folder)

    _adopt_respelled(methods, store, folder)
    store.declare("methods", store.entries("methods") | methods)

    earlier, known = store.entries("metrics"), dict(installed().metrics)
    metrics = {name: known[name] for name in earlier if name in known}
    metrics |= {metric.name: metric for metric in plan.metrics}
    ranks = {name: entry.about.get("ranks", True) for name, entry in earlier.items()}
    ranks |= {metric.name: metric.name in plan.ranked_by for metric in plan.metrics}
    entries = {name: _metric_entry(metric, plan, ranks[name]) for name, metric in metrics.items()}
    store.declare("metrics", earlier | entries)
    return replace(plan, metrics=list(metrics.values()))


def reproductions(plan: Plan, store: Store, folder: Path) -> dict[Job, str]:
    """Return, for each user's method, a job that fuses a stored scene again, and its checksum.

    No reading of a method's code finds every file that it depends on.
    """
    jobs = {}
    for method, fuser in plan.fusers.items():
        for scene in () if is_built_in(type(fuser)) else plan.scenes:
            fusion = store.fusions(scene.name).get(method)
            if fusion and _holds(layout.picture_path(folder, method, scene.name), fusion.checksum):
                job = replace(_job(plan, scene, method, folder), fuser=fuser, metrics=())
                jobs[job] = fusion.checksum
                break
    return jobs


def remaining_jobs(plan: Plan, store: Store, folder: Path | None) -> list[list[Job]]:
    """Return, scene by scene, the jobs whose results the store lacks."""
    methods, groups = list(store.entries("methods")), []
    for scene in plan.scenes:
        if group := list(_jobs_of(scene, methods, plan, store, folder)):
            if folder and not layout.sources_folder(folder, scene.name).exists():
                group[0] = replace(group[0], saves_sources=True)
            groups.append(group)
    return groups


def _jobs_of(
    scene: Scene, methods: list[str], plan: Plan, store: Store, folder: Path | None
) -> Iterator[Job]:
    fusions, scores = store.fusions(scene.name), store.scores(scene.name)
    for method in methods:
        fusion, outside = fusions.get(method), plan.outside.get(method)
        fuser, given = plan.fusers.get(method), outside.files.get(scene.name) if outside else None
        current = fusion and (not outside or (given and _holds(given, fusion.origin)))
        picture = folder and layout.picture_path(folder, method, scene.name)
        if fusion and current and picture and _holds(picture, fusion.checksum):
            if unscored := [each for each in plan.metrics if (method, each.name) not in scores]:
                yield replace(_job(plan, scene, method, folder), metrics=unscored)
            continue
        if folder and (fuser or outside or not fusion):
            _discard(store, folder, method, scene)
        job = replace(_job(plan, scene, method, folder), fuser=fuser, given=given)
        if job.makes_image:
            yield job
        elif outside:
            absence = FusionRecord(
                error=relative_to([outside.folder.parent], outside.problems[scene.name])
            )
            store.record(scene.name, method, Outcome(absence, {}))


def _job(plan: Plan, scene: Scene, method: str, folder: Path | None) -> Job:
    task = replace(plan.task, recognise=None, trial_stack=None)  # These need not reach a worker.
    return Job(scene, method, task, plan.suite, plan.metrics, folder, white=plan.white)


def _holds(path: Path, checksum: str) -> bool:
    return path.exists() and sha256_of(path) == checksum


def _discard(store: Store, folder: Path, method: str, scene: Scene) -> None:
    """Leave nothing outdated to be mistaken for the result of a job that then fails."""
    store.drop_fusion(scene.name, method)
    for path in layout.picture_paths(folder, method, scene.name):
        path.unlink(missing_ok=True)


def _require_own_places(plan: Plan, labels: list[str], folder: Path) -> None:
    """Refuse to write one method's pictures over another's, or over the user's own."""
    for label, outside in plan.outside.items():
        if outside.folder.resolve().is_relative_to((folder / layout.FUSED).resolve()):
            raise InputError(f"The results of {label} lie in this run's own pictures. Move them.")
    if (folder / layout.STORE.upper()).exists():
        spellings: dict[str, str] = {}
        for label in labels:
            if (other := spellings.setdefault(label.casefold(), label)) != label:
                raise InputError(f"This disk cannot tell {label} from {other}. Rename one.")


def _facts_of(plan: Plan) -> dict[str, Any]:
    """Keep all that a report needs, so that it can be made where the plugins are not."""
    cited, published = references("suite", plan.suite.name), []
    if plan.is_registered:
        cited |= references("dataset", plan.dataset)
        published = [asdict(each) for each in plan.suite.published if each.dataset == plan.dataset]
    return {
        "dataset": plan.dataset,
        "origin": _origin(plan),
        "suite": plan.suite.name,
        "task": plan.task.name,
        "published": published,
        "references": cited,
    }


def _origin(plan: Plan) -> str:
    """Tell one folder of scenes from another, without saying where it is."""
    return digest(str(plan.data_folder), plan.patterns) if plan.data_folder else ""


def _holds_other_data(plan: Plan, scenes: dict[str, Entry], store: Store) -> bool:
    """Tell a namesake from the same data set, which may have been edited or moved."""
    stored = {name: entry.about["sources"] for name, entry in store.entries("scenes").items()}
    if (origin := store.facts.get("origin")) is None:  # The store has absolute paths instead.
        files = (Path(each["file"] or "") for sources in stored.values() for each in sources)
        is_same = not plan.data_folder or any(f.is_relative_to(plan.data_folder) for f in files)
    else:
        is_same = origin == _origin(plan)
    if is_same or not store.count_images():
        return False

    def hashes(sources: list[dict[str, str]]) -> list[str]:
        return [source["sha256"] for source in sources]

    shared = stored.keys() & scenes.keys()
    return not shared or any(
        hashes(stored[n]) != hashes(scenes[n].about["sources"]) for n in shared
    )


def _scene_entries(plan: Plan, store: Store) -> dict[str, Entry]:
    preprocessing = plan.suite.preprocess and code_key(plan.suite.preprocess)
    if plan.white:
        preprocessing = digest(preprocessing, plan.white)
    stored, scenes = store.entries("scenes"), {}
    for scene in plan.scenes:
        try:
            scenes[scene.name] = _scene_entry(scene, preprocessing, plan.data_folder)
        except Exception as error:  # Its jobs fail alone, and what is stored of it is kept.
            reason = describe_error(error)
            log.warning("Cannot read the scene %s of %s. %s", scene.name, plan.dataset, reason)
            scenes[scene.name] = stored.get(scene.name, _UNREADABLE)
    return scenes


def _declare_scenes(scenes: dict[str, Entry], store: Store, folder: Path | None) -> None:
    for name, key in store.keys("scenes").items():
        if folder and name in scenes and scenes[name].key != key:
            rmtree(layout.sources_folder(folder, name), ignore_errors=True)
    store.declare("scenes", scenes)


def _adopt_respelled(methods: dict[str, Entry], store: Store, folder: Path | None) -> None:
    """Let ``dwt:levels=4`` take over the results of ``dwt``, which has the same options."""
    stored = store.entries("methods")
    spare = {entry.key: label for label, entry in stored.items() if label not in methods}
    for label, entry in methods.items():
        if folder and label not in stored and (old := spare.pop(entry.key, None)):
            store.rename_method(old, label)
            for kind in layout.PICTURES:
                with suppress(OSError):  # Pictures that are not found are made again.
                    new = layout.method_folder(folder, label, kind)
                    layout.method_folder(folder, old, kind).rename(new)


def _method_entry(fuser: Fuser, task: Task) -> Entry:
    key = digest(method_key(fuser), task.roles, fuser.luma_only and code_key(task.chroma))
    if isinstance(fuser, FromFile):
        return Entry(key, {**_UNREGISTERED, "options": fuser.options})
    if isinstance(fuser, FunctionFuser):  # It may share its name with a registered method.
        return Entry(key, _UNREGISTERED)
    cited = references("method", fuser.name)
    return Entry(key, {"method": fuser.name, "options": fuser.options, "references": cited})


def _outside_entry(label: str, folder: Path) -> Entry:
    return Entry(digest("outside", label), {**_UNREGISTERED, "folder": folder.resolve().name})


def _scene_entry(scene: Scene, preprocessing: str | None, data_folder: Path | None) -> Entry:
    def described(source: ImageSource | None) -> dict[str, str | None] | None:
        if source is None:
            return None
        file = source.name if isinstance(source, Path) else None
        if isinstance(source, Path) and data_folder and source.is_relative_to(data_folder):
            file = source.relative_to(data_folder).as_posix()
        return {"file": file, "sha256": content_key(source)}

    inputs = [described(source) for source in (scene.truth, scene.focus_map, *scene.sources)]
    key = digest(preprocessing, [each and each["sha256"] for each in inputs])
    return Entry(key, {"truth": inputs[0], "focus_map": inputs[1], "sources": inputs[2:]})


def _metric_entry(metric: Metric, plan: Plan, ranks: bool) -> Entry:
    color = plan.suite.color(metric.name)
    about = {"better": metric.better, "summary": metric.summary, "color": color, "ranks": ranks}
    cited = references("metric", metric.name)
    return Entry(digest(color, code_key(metric.formula)), {**about, "references": cited})
