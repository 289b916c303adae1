"""Turn the ways to name a metric into a Metric, as in ``--metric mine.py:sharpness``."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from fusekit.errors import InputError
from fusekit.metric import Metric, MetricFunction
from fusekit.options import file_and_name
from fusekit.plugin_host.private_copies import GuardedMetric, guard_metric
from fusekit.plugin_host.registry import installed
from fusekit.plugin_host.scripts import Script

MetricLike: TypeAlias = str | Metric | MetricFunction
"""An installed metric's id, ``path/to/file.py:name``, or what the `metric` decorator made."""

_HOW = 'Put @metric(better="higher") or @metric(better="lower") from fusekit.metric above it.'


@dataclass(frozen=True, kw_only=True)
class FileMetric(GuardedMetric):
    """A metric that no other process can import, and which so travels with its script."""

    script: Script
    attribute: str

    def __reduce__(self) -> tuple[Any, ...]:
        return _in_script, (self.script, self.attribute)


def make_metrics(metrics: Iterable[MetricLike]) -> list[Metric]:
    """Return each metric once. Two that share a name are refused: their scores would be mixed."""
    made: dict[str, Metric] = {}
    for metric in map(_make_metric, metrics):
        if made.setdefault(metric.name, metric).formula != metric.formula:
            raise InputError(
                f"Two metrics are called {metric.name}. Give yours another: @metric(name=...)."
            )
    return list(made.values())


def _make_metric(metric: Any) -> Metric:
    if isinstance(metric, str):
        if not (place := file_and_name(metric)):
            return installed().metrics.find(metric)
        if metric.partition(f"{place[0]}:")[2].partition(":")[2]:
            raise InputError(f"A metric takes no options, but '{metric}' gives some.")
        return _in_script(Script.read(Path(place[0])), place[1])
    if not (declared := _declared(metric)):
        raise InputError(f"A metric is an id or comes from the @metric decorator, not {metric!r}.")
    return guard_metric(declared)


def _in_script(script: Script, attribute: str) -> FileMetric:
    members = vars(script.load())
    if declared := _declared(members.get(attribute)):
        return FileMetric(**vars(declared), script=script, attribute=attribute)
    if attribute in members:
        raise InputError(f"{script.path.name}:{attribute} is not a metric. {_HOW}")
    problem = f"has no '{attribute}'" if attribute else f"needs a name: {script.path.name}:NAME"
    offer = ", ".join(name for name, value in members.items() if _declared(value)) or "no metric"
    raise InputError(f"{script.path} {problem}. It defines {offer}.")


def _declared(value: object) -> Metric | None:
    declared = getattr(value, "metric", value)
    return declared if isinstance(declared, Metric) else None
