"""Reconcile a plan with what a run folder already holds, and list the jobs that remain."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from fusekit.dataset import ImageSource, Scene
from fusekit.errors import InputError
from fusekit.files import sha256_of
from fusekit.harness import layout
from fusekit.harness.jobs import Job
from fusekit.harness.keys import code_key, content_key, digest, method_key
from fusekit.harness.plan import Plan
from fusekit.harness.provenance import environment
from fusekit.harness.store import Entry, Store, open_store
from fusekit.metric import Metric
from fusekit.registry import installed
from fusekit.threads import thread_map


@contextmanager
def claim(folder: Path | None) -> Iterator[Store]:
    """Open a folder's store for this run alone."""
    import filelock

    if folder is None:
        with open_store(None) as store:
            yield store
        return
    ours = (layout.SCORES, layout.SUMMARY, layout.REPORT, layout.FUSED, layout.MAPS)
    if not layout.is_run_folder(folder) and (taken := [n for n in ours if (folder / n).exists()]):
        raise InputError(f"{folder} is no run folder, and its {taken[0]} would be replaced.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with (
            filelock.FileLock(folder / ".lock", timeout=0),
            open_store(folder / layout.STORE) as store,
        ):
            yield store
    except filelock.Timeout:
        raise InputError(f"Another run is using {folder}. Wait, or choose another.") from None


def enter_plan(plan: Plan, store: Store, folder: Path | None) -> Plan:
    """Record a plan, and return it with the metrics of the folder's earlier runs added."""
    methods = {
        label: Entry(method_key(fuser), {"method": fuser.name, "options": fuser.options})
        for label, fuser in plan.fusers.items()
    }
    facts = store.facts
    for fact, value in {"dataset": plan.dataset, "suite": plan.suite.name}.items():
        if facts.get(fact, value) != value:
            raise InputError(
                f"{folder} holds a run with the {fact} {facts[fact]}, not {value}. "
                "Choose another folder."
            )
    for label in store.entries("methods"):
        store.drop_failures_of(label)
    commands = [*facts.get("commands", []), environment()]
    store.note(dataset=plan.dataset, suite=plan.suite.name, task=plan.task, commands=commands)

    preprocessing = plan.suite.preprocess and code_key(plan.suite.preprocess)
    scenes = thread_map(lambda scene: (scene.name, _scene_entry(scene, preprocessing)), plan.scenes)
    store.declare("scenes", dict(scenes))

    _adopt_respelled(methods, store, folder)
    store.declare("methods", store.entries("methods") | methods)

    earlier, known = store.entries("metrics"), installed().metrics
    metrics = {name: known[name] for name in earlier if name in known}
    metrics |= {metric.name: metric for metric in plan.metrics}
    entries = {name: _metric_entry(metric, plan) for name, metric in metrics.items()}
    store.declare("metrics", earlier | entries)
    return replace(plan, metrics=list(metrics.values()))


def remaining_jobs(plan: Plan, store: Store, folder: Path | None) -> list[list[Job]]:
    """Return, scene by scene, the jobs whose results the store lacks."""
    methods, groups = list(store.entries("methods")), []
    for scene in plan.scenes:
        fusions, scores, group = store.fusions(scene.name), store.scores(scene.name), []
        for method in methods:
            unscored = [each for each in plan.metrics if (method, each.name) not in scores]
            if (
                method in fusions
                and folder
                and _intact(folder, method, scene, fusions[method].checksum)
            ):
                if unscored:
                    group.append(Job(scene, method, None, plan.suite, unscored, folder))
            elif fuser := plan.fusers.get(method):
                if folder:
                    _discard(store, folder, method, scene)
                group.append(Job(scene, method, fuser, plan.suite, plan.metrics, folder))
        if group:
            groups.append(group)
    return groups


def _intact(folder: Path, method: str, scene: Scene, checksum: str) -> bool:
    path = layout.picture_path(folder, method, scene.name)
    return path.exists() and sha256_of(path) == checksum


def _discard(store: Store, folder: Path, method: str, scene: Scene) -> None:
    """Leave nothing outdated to be mistaken for the result of a job that then fails."""
    store.drop_fusion(scene.name, method)
    for kind in (layout.FUSED, layout.MAPS):
        layout.picture_path(folder, method, scene.name, kind).unlink(missing_ok=True)


def _adopt_respelled(methods: dict[str, Entry], store: Store, folder: Path | None) -> None:
    """Let ``dwt:levels=4`` take over the results of ``dwt``, which has the same options."""
    stored = store.entries("methods")
    spare = {entry.key: label for label, entry in stored.items() if label not in methods}
    for label, entry in methods.items():
        if folder and label not in stored and (old := spare.pop(entry.key, None)):
            store.rename_method(old, label)
            for kind in (layout.FUSED, layout.MAPS):
                with suppress(OSError):  # Pictures that are not found are made again.
                    new = layout.method_folder(folder, label, kind)
                    layout.method_folder(folder, old, kind).rename(new)


def _scene_entry(scene: Scene, preprocessing: str | None) -> Entry:
    def described(source: ImageSource | None) -> dict[str, str | None] | None:
        if source is None:
            return None
        file = str(source) if isinstance(source, Path) else None
        return {"file": file, "sha256": content_key(source)}

    inputs = [described(source) for source in (scene.truth, scene.focus_map, *scene.sources)]
    key = digest(preprocessing, [each and each["sha256"] for each in inputs])
    return Entry(key, {"truth": inputs[0], "focus_map": inputs[1], "sources": inputs[2:]})


def _metric_entry(metric: Metric, plan: Plan) -> Entry:
    color = plan.suite.color(metric.name)
    about = {"better": metric.better, "summary": metric.summary, "color": color}
    return Entry(digest(color, code_key(metric.formula)), about)
