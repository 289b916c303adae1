"""Entry point of infrared-visible fusion."""

from pathlib import Path

from fusekit.dataset import Dataset
from fusekit.hookspecs import hookimpl
from fusekit.suite import Suite
from fusekit.task import Task
from fusekit_infrared.datasets import DATASETS
from fusekit_infrared.demo import InfraredDemo
from fusekit_infrared.suites import SUITES
from fusekit_infrared.task import INFRARED


@hookimpl
def register_tasks() -> list[Task]:
    return [INFRARED]


@hookimpl
def register_datasets() -> list[Dataset]:
    return [InfraredDemo(), *DATASETS]


@hookimpl
def register_suites() -> list[Suite]:
    return SUITES


@hookimpl
def register_references() -> list[Path]:
    return [Path(__file__).with_name("references.bib")]
