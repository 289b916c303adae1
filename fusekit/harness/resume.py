"""Reconcile a plan with what a run folder already holds, and list the jobs that remain."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from shutil import rmtree

from fusekit.dataset import Scene
from fusekit.errors import InputError
from fusekit.files import sha256_of
from fusekit.harness.entries import facts_of, method_entries, metric_entry, origin, scene_entries
from fusekit.harness.jobs import Job
from fusekit.harness.labels import declare_methods
from fusekit.harness.plan import Plan
from fusekit.harness.provenance import environment
from fusekit.plugin_host.private_copies import is_built_in
from fusekit.plugin_host.registry import installed
from fusekit.results import layout
from fusekit.results.local_paths import relative_to
from fusekit.results.records import FusionRecord, Outcome
from fusekit.results.store import Entry, Store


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
    scenes = scene_entries(plan, store)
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
    store.note(**facts_of(plan), commands=[*facts.get("commands", []), environment()])
    _declare_scenes(scenes, store, folder)
    declare_methods(methods, plan, store, folder)

    earlier, known = store.entries("metrics"), dict(installed().metrics)
    metrics = {name: known[name] for name in earlier if name in known}
    metrics |= {metric.name: metric for metric in plan.metrics}
    ranks = {name: entry.about.get("ranks", True) for name, entry in earlier.items()}
    ranks |= {metric.name: metric.name in plan.ranked_by for metric in plan.metrics}
    entries = {name: metric_entry(metric, plan, ranks[name]) for name, metric in metrics.items()}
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
    for name, key in store.keys("scenes").items():
        if folder and name in scenes and scenes[name].key != key:
            rmtree(layout.sources_folder(folder, name), ignore_errors=True)
    store.declare("scenes", scenes)
