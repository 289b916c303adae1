"""A task from an outside package is run, reported and checked like a built-in one."""

import json
from pathlib import Path

import numpy as np
import pytest

import fusekit
from scenes import load, read_csv, save

MEDICAL = '''
from fusekit import Suite, Task
from skimage import data


def of_the_pet(chromas):
    return chromas[1]


def scans(scene, count):
    return [scene, scene // 2]


class Phantoms(Dataset):
    name, task, summary = "phantoms", "medical", "Two simulated heads."

    def scenes(self, limit=None):
        heads = {"one": data.camera()[:64, :64], "two": data.camera()[200:264, 200:264]}
        return [Scene(name, scans(head, 2)) for name, head in heads.items()][:limit]


@dataclass(frozen=True, kw_only=True)
class Overlay(Fuser):
    """Weigh the MRI three times as much as the PET."""

    name, tasks, luma_only = "overlay", ("medical",), True

    def fuse(self, stack):
        mri, pet = stack
        return 0.75 * mri + 0.25 * pet


@hookimpl
def register_tasks():
    return [
        Task(
            name="medical",
            summary="An MRI and a PET scan.",
            default_method="overlay",
            default_suite="scans",
            demo_dataset="phantoms",
            roles=("mri", "pet"),
            chroma=of_the_pet,
            recognise=lambda evidence: any("mri" in label.lower() for label in evidence.labels),
            trial_stack=scans,
        )
    ]


@hookimpl
def register_methods():
    return [Overlay]


@hookimpl
def register_datasets():
    return [Phantoms()]


@hookimpl
def register_suites():
    return [Suite(name="scans", summary="For scans.", task="medical", metrics=("mi", "sd"))]
'''
# JPEG's YCbCr of (160, 80, 80) has Y = 103.92. The result has Y = 0.75 * 200 + 0.25 * 103.92.
FUSED_COLOR = [232, 152, 152]


@pytest.fixture(autouse=True)
def _medical(install):
    install(MEDICAL)


@pytest.fixture
def head():
    """A folder whose files sort with the PET first. The MRI has a tint, which must not count."""
    save(Path("scans/head/1_PET.png"), np.full((20, 20, 3), (160, 80, 80), np.uint8))
    save(Path("scans/head/2_MRI.png"), np.full((20, 20, 3), (192, 200, 221), np.uint8))
    return Path("scans/head")


def test_it_is_listed_run_reported_and_checked(cli):
    listed = {row["name"]: row for row in json.loads(cli("list", "tasks", "--json").stdout)}
    ran = cli("run", "--method", "all", "--task", "medical", "--workers", 2)
    reported = cli("report", "runs/phantoms", "--format", "markdown")
    checked = cli("plugin", "check", "overlay")

    assert list(listed) == ["exposure", "focus", "infrared", "medical"]
    assert listed["medical"]["roles"] == ["mri", "pet"]
    assert (ran.exit_code, checked.exit_code) == (0, 0), ran.output + checked.output
    (row,) = read_csv(Path("runs/phantoms/summary.csv"))  # No method that names no tasks.
    assert list(row) == ["method", "mi", "sd"]
    assert "overlay" in reported.stdout
    assert fusekit.Results.load("runs/phantoms").facts["task"] == "medical"


def test_its_files_are_recognised_put_in_order_and_coloured_by_its_rule(cli, head):
    result = cli("fuse", head, "-o", "out.png")

    assert "as a stack for medical, with overlay" in result.stderr
    assert load("out.png")[0, 0].tolist() == FUSED_COLOR


def test_a_run_on_a_folder_does_the_same(head):
    results = fusekit.run("all", head.parent, out="run", workers=1)

    assert load(results.picture("overlay", "head"))[0, 0].tolist() == FUSED_COLOR
    assert load(results.source_pictures("head")["Source 1"])[0, 0, 0] == 192


def test_a_wrong_number_of_sources_is_refused():
    with pytest.raises(fusekit.InputError, match="one source each for mri, pet, but got 3"):
        fusekit.fuse([np.zeros((4, 4))] * 3, "overlay")


def test_the_built_in_tasks_are_told_as_before(brackets):
    assert fusekit.run("mean", brackets, metrics=["sd"]).facts["task"] == "exposure"
    assert fusekit.run("mean", metrics=["sd"], limit=1).facts["dataset"] == "demo_exposure"


def test_an_unknown_task_is_named(cli):
    assert (
        "no task 'medcal'. Did you mean 'medical'?"
        in cli("run", "--method=all", "--task=medcal").stderr
    )


@pytest.mark.parametrize(
    ("labels", "order"),
    [
        (["source 1", "source 2"], [0, 1]),
        (["PET/7.png", "MRI/7.png"], [1, 0]),
        (["mri-pet/pet/7.png", "mri-pet/mri/7.png"], [1, 0]),
        (["pet07.png", "t2.png"], [1, 0]),
        (["carpet.png", "peter.png"], [0, 1]),
    ],
)
def test_paths_that_name_roles_decide_the_order(labels, order):
    names = {"default_method": "", "default_suite": "", "demo_dataset": ""}
    task = fusekit.Task(name="medical", summary="", roles=("mri", "pet"), **names)

    assert task.role_order(labels) == order
