"""Reconcile a plan with what a run folder already holds, and list the jobs that remain."""

import logging
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from shutil import rmtree

from fusekit.dataset import Scene
from fusekit.errors import InputError
from fusekit.files import sha256_of
from fusekit.harness.common import on_common_ground
from fusekit.harness.entries import facts_of, method_entries, metric_entry, origin, scene_entries
from fusekit.harness.jobs import Job
from fusekit.harness.labels import declare_methods, earlier_labels
from fusekit.harness.outside import OutsideResults
from fusekit.harness.plan import Plan
from fusekit.harness.provenance import environment
from fusekit.metric import Metric
from fusekit.plugin_host.private_copies import is_built_in
from fusekit.plugin_host.registry import installed
from fusekit.results import layout
from fusekit.results.local_paths import relative_to
from fusekit.results.records import FusionRecord, Outcome
from fusekit.results.store import Entry, Store

log = logging.getLogger(__name__)


class OtherDataError(InputError):
    """A run folder holds the results of another data set of the same name."""


def enter_plan(plan: Plan, store: Store, folder: Path | None) -> Plan:
    """Record a plan, and return it with the metrics of the folder's earlier runs added."""
    methods = method_entries(plan)
    facts = store.facts
    for fact, value in {"dataset": plan.dataset, "suite": plan.suite.name}.items():
        if facts.get(fact, value) != value:
            raise InputError(
                f"{folder} holds a run with the {fact} {facts[fact]}, not {value}. "
                "Choose another folder."
            )
    relabelled = earlier_labels(methods, plan, store)
    if plan.common:
        taken = {*methods, *relabelled.values()}
        plan = on_common_ground(plan, _stored_outside(plan, store, folder, taken) if folder else {})
    scenes = scene_entries(plan, store)
    if folder:
        if _holds_other_data(plan, scenes, store):
            raise OtherDataError(
                f"{folder} holds a run on another data set called {plan.dataset}. "
                "Choose another folder."
            )
        _require_own_places(plan, [*store.entries("methods"), *methods], folder)
        for table in (layout.SCORES, layout.SUMMARY, layout.REPORT):  # They go out of date now.
            (folder / table).unlink(missing_ok=True)
    for label in store.entries("methods"):
        store.drop_failures_of(label)
    store.note(**facts_of(plan), commands=[*facts.get("commands", []), environment()])
    _declare_scenes(scenes, store, folder)
    declare_methods(methods, relabelled, store, folder)
    return replace(plan, metrics=_declare_metrics(plan, store))


def _stored_outside(
    plan: Plan, store: Store, folder: Path, but: Collection[str]
) -> dict[str, OutsideResults]:
    """Return the outside results of earlier commands, as the run folder holds them."""
    names, outside = [scene.name for scene in plan.scenes], {}
    for label, entry in store.entries("methods").items():
        paths = {name: layout.picture_path(folder, label, name) for name in names}
        files = {name: path for name, path in paths.items() if path.exists()}
        if files and label not in but and "folder" in entry.about:
            outside[label] = OutsideResults(folder, files, {}, frozenset(paths.keys() - files))
    return outside


def _declare_metrics(plan: Plan, store: Store) -> list[Metric]:
    """Add the plan's metrics to those of earlier commands, and return all that can be computed."""
    earlier, known = store.entries("metrics"), dict(installed().metrics)
    metrics = {
        name: known[name]
        for name, entry in earlier.items()
        if name in known and not entry.about.get("own")
    }
    metrics |= {metric.name: metric for metric in plan.metrics}
    ranks = {name: entry.about.get("ranks", True) for name, entry in earlier.items()}
    ranks |= {metric.name: metric.name in plan.ranked_by for metric in plan.metrics}
    entries = {name: metric_entry(metric, plan, ranks[name]) for name, metric in metrics.items()}
    store.declare("metrics", earlier | entries)
    if absent := [name for name in earlier if name not in metrics]:
        log.info("Anything new gets no %s, unless this command names it too.", ", ".join(absent))
    return list(metrics.values())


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


def rescorings(plan: Plan, store: Store, folder: Path) -> dict[Job, float]:
    """Return, for each user's metric, a job that scores a stored picture again, and its score."""
    jobs, unchecked = {}, {m.name: m for m in plan.metrics if not is_built_in(m.formula)}
    for scene in reversed(plan.scenes):  # The first may be fused again meanwhile.
        for (method, name), score in store.scores(scene.name).items() if unchecked else ():
            if name in unchecked and score.status == "ok":
                checksum = store.fusions(scene.name)[method].checksum
                if _holds(layout.picture_path(folder, method, scene.name), checksum):
                    job = _job(plan, scene, method, folder)
                    jobs[replace(job, metrics=[unchecked.pop(name)])] = score.value
    return jobs


def remaining_jobs(plan: Plan, store: Store, folder: Path | None) -> list[list[Job]]:
    """Return, scene by scene, the jobs whose results the store lacks."""
    methods, groups, unmeasured = list(store.entries("methods")), [], set(plan.fusers)
    for scene in plan.scenes:
        if group := list(_jobs_of(scene, methods, plan, store, folder)):
            if folder and not layout.sources_folder(folder, scene.name).exists():
                group[0] = replace(group[0], saves_sources=True)
            for place, job in enumerate(group):
                if job.fuser and job.method in unmeasured:
                    group[place] = replace(job, measures_cost=True)
                    unmeasured.remove(job.method)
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
        if outside and not any(scored == method for scored, _ in scores):
            current = False  # Take the file anew, so that any refusal names it.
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
    job = Job(scene, method, task, plan.suite, plan.metrics, folder, white=plan.white)
    if common := plan.areas.get(scene.name):
        return replace(job, area=common.area, crop=common.crops.get(method))
    return job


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


def _holds_other_data(plan: Plan, scenes: dict[str, Entry], store: Store) -> bool:
    """Tell a namesake from the same data set, which may have been edited or moved."""
    stored = {name: entry.about["sources"] for name, entry in store.entries("scenes").items()}
    if "origin" not in store.facts:  # The store has absolute paths instead.
        files = (Path(each["file"] or "") for sources in stored.values() for each in sources)
        is_same = not plan.data_folder or any(f.is_relative_to(plan.data_folder) for f in files)
    else:
        is_same = store.facts["origin"] == origin(plan)
    if is_same or not store.count_images():
        return False

    def hashes(sources: list[dict[str, str]]) -> list[str]:
        return [source["sha256"] for source in sources]

    shared = stored.keys() & scenes.keys()
    return not shared or any(
        hashes(stored[n]) != hashes(scenes[n].about["sources"]) for n in shared
    )


def _declare_scenes(scenes: dict[str, Entry], store: Store, folder: Path | None) -> None:
    """A scene of which another area is scored keeps its fusions."""
    for name, before in store.entries("scenes", unlisted_too=True).items():
        key, about = scenes.get(name, before)
        if folder and (key, about.get("area")) != (before.key, before.about.get("area")):
            store.drop_scores("scene", name)
            rmtree(layout.sources_folder(folder, name), ignore_errors=True)
            for method in store.entries("methods"):
                layout.picture_path(folder, method, name, layout.PREVIEWS).unlink(missing_ok=True)
    store.declare("scenes", scenes)
