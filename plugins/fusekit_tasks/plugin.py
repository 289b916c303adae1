"""Entry point of the tasks."""

from fusekit.hookspecs import hookimpl
from fusekit.task import Task
from fusekit_tasks.exposure import EXPOSURE
from fusekit_tasks.focus import FOCUS


@hookimpl
def register_tasks() -> list[Task]:
    return [EXPOSURE, FOCUS]
