"""What a run's store records of a plan: its facts, scenes, methods and metrics."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fusekit.dataset import ImageSource, Scene
from fusekit.fuser import Fuser
from fusekit.harness.keys import code_key, content_key, digest, method_key, metric_key
from fusekit.harness.plan import Plan
from fusekit.metric import Metric
from fusekit.plugin_host.faults import FAULTS, describe_error
from fusekit.plugin_host.functions import FunctionFuser
from fusekit.plugin_host.method_files import FromFile
from fusekit.plugin_host.references import references
from fusekit.plugin_host.registry import installed
from fusekit.results.info import describe_method, describe_training
from fusekit.results.store import Entry, Store

OUTSIDE = digest("outside")
"""The key of all outside results. Each of their files is checked by itself."""

_UNREGISTERED: dict[str, Any] = {"method": None, "options": {}, "references": {}}
_UNREADABLE = Entry(digest("unreadable"), {"truth": None, "focus_map": None, "sources": []})

log = logging.getLogger(__name__)


def facts_of(plan: Plan) -> dict[str, Any]:
    """Keep all that a report needs, so that it can be made where the plugins are not."""
    cited, published = {}, []
    if plan.is_registered:
        cited = references("dataset", plan.dataset)
        published = [asdict(each) for each in plan.suite.published if each.dataset == plan.dataset]
    return {
        "dataset": plan.dataset,
        "title": plan.title,
        "citations": list(cited),
        "origin": origin(plan),
        "suite": plan.suite.name,
        "task": plan.task.name,
        "published": published,
        "references": references("suite", plan.suite.name) | cited,
        "left_out": plan.left_out,
    }


def origin(plan: Plan) -> str:
    """Tell one folder of scenes from another, without saying where it is."""
    return digest(str(plan.data_folder), plan.patterns) if plan.data_folder else ""


def scene_entries(plan: Plan, store: Store) -> dict[str, Entry]:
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
    for name, (area, share, _) in plan.areas.items():
        scenes[name].about["area"] = {**area._asdict(), "share": share}
    return scenes


def method_entries(plan: Plan) -> dict[str, Entry]:
    entries = {label: _method_entry(label, fuser, plan) for label, fuser in plan.fusers.items()}
    for label, outside in plan.outside.items():
        about = {"folder": outside.folder.resolve().name, "title": label, "named": True}
        entries[label] = Entry(OUTSIDE, _UNREGISTERED | about)
    return entries


def metric_entry(metric: Metric, plan: Plan, ranks: bool) -> Entry:
    color = plan.suite.color(metric.name)
    about = {
        "title": metric.title,
        "better": metric.better,
        "summary": metric.summary,
        "color": color,
        "ranks": ranks,
    }
    if _is_installed(metric):
        about["references"] = references("metric", metric.name)
    else:  # It may share its name with one that is.
        about |= {"references": {}, "own": True}
    return Entry(digest(color, metric_key(metric)), about)


def _is_installed(metric: Metric) -> bool:
    return any(metric.formula is each.formula for each in installed().metrics.values())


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


def _method_entry(label: str, fuser: Fuser, plan: Plan) -> Entry:
    task = plan.task
    key = digest(method_key(fuser), task.roles, fuser.luma_only and code_key(task.chroma))
    about = _UNREGISTERED | describe_method(label, fuser) | {"named": label not in plan.optional}
    try:
        about |= describe_training(fuser)
    except FAULTS as error:  # As with a damaged weights file, which fails only this method's jobs.
        log.warning("Cannot tell what %s was trained on. %s", label, describe_error(error))
    # A function or a user's class may share its name with a registered method.
    if isinstance(fuser, FromFile):
        about["options"] = fuser.options
    elif not isinstance(fuser, FunctionFuser):
        cited = references("method", fuser.name)
        about |= {"method": fuser.name, "options": fuser.options, "references": cited}
    return Entry(key, about)
