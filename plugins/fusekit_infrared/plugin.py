"""Entry point of infrared-visible fusion."""

from fusekit.hookspecs import hookimpl
from fusekit.suite import Suite
from fusekit.task import Task
from fusekit_infrared.suites import SUITES
from fusekit_infrared.task import INFRARED


@hookimpl
def register_tasks() -> list[Task]:
    return [INFRARED]


@hookimpl
def register_suites() -> list[Suite]:
    return SUITES
