"""Check what a plugin's hooks return, so that a mistake cannot break the code that lists it."""

from collections.abc import Callable
from typing import Any

from fusekit.dataset import Dataset
from fusekit.errors import PluginError
from fusekit.fuser import Fuser
from fusekit.metric import Metric
from fusekit.plugin_host.private_copies import guard_metric
from fusekit.suite import Suite
from fusekit.task import Task


def _method(entry: Any) -> type[Fuser]:
    _require(entry, isinstance(entry, type) and issubclass(entry, Fuser), "a Fuser class")
    if entry.name == "all" or ":" in entry.name or entry.name.endswith(".py"):
        raise PluginError(f"A method cannot be called '{entry.name}': --method would misread it.")
    require_tasks(entry)
    return entry


def require_tasks(method: type[Fuser]) -> None:
    tasks: object = method.tasks
    is_list = isinstance(tasks, tuple | list) and all(isinstance(each, str) for each in tasks)
    if not (is_list and tasks):
        raise PluginError(f"{method.name} has tasks={tasks!r}. Use a tuple of tasks' names.")


def _metric(entry: Any) -> Metric:
    entry = getattr(entry, "metric", entry)
    _require(entry, isinstance(entry, Metric), "a function under @metric")
    return guard_metric(entry)


def _instance_of(kind: type[Dataset | Suite | Task]) -> Callable[[Any], Any]:
    def checked(entry: Any) -> Any:
        _require(entry, isinstance(entry, kind), f"an instance of {kind.__name__}")
        if not isinstance(task := getattr(entry, "task", None), str | None):
            raise PluginError(f"{entry.name} has task={task!r}. Use None or a task's name.")
        return entry

    return checked


def _command(entry: Any) -> Any:
    import click

    _require(entry, isinstance(entry, click.Command), "a click command")
    return entry


def _require(entry: Any, is_right_kind: bool, kind: str) -> None:
    if not is_right_kind:
        raise PluginError(f"A hook returned {entry!r} where {kind} belongs.")
    if not (isinstance(name := getattr(entry, "name", None), str) and name.strip()):
        raise PluginError(f"{entry!r} has no name. Give it a `name` attribute.")


CHECKS: dict[str, Callable[[Any], Any]] = {
    "tasks": _instance_of(Task),
    "methods": _method,
    "metrics": _metric,
    "datasets": _instance_of(Dataset),
    "suites": _instance_of(Suite),
    "commands": _command,
    "trainers": _command,
}
"""For each ``register_`` hook: return an entry as its catalog holds it, or raise."""
