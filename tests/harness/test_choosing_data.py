"""Several data sets, single scenes, and scenes from a program."""

import shutil

import numpy as np
import pytest

import fusekit
from scenes import load, save_brackets

SD = "--metric", "sd", "--workers", 0


@pytest.fixture
def two(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_brackets(tmp_path / "day")
    night = save_brackets(tmp_path / "night")
    (night / "cup").rename(night / "owl")
    return "--dataset", "day", "--dataset", "night"


@pytest.mark.parametrize(("out", "parent"), [((), "runs"), (("--out", "paper"), "paper")])
def test_each_data_set_gets_its_own_run_folder(two, cli, out, parent):
    assert cli("run", "--method", "Ours=mean", *two, *SD, *out).exit_code == 0

    assert list(fusekit.Results.load(f"{parent}/day").scenes) == ["cup", "gray", "pilot"]
    assert list(fusekit.Results.load(f"{parent}/night").scenes) == ["gray", "owl", "pilot"]


def test_a_failure_on_one_data_set_does_not_stop_the_next(two, cli, tmp_path):
    (tmp_path / "day/cup/1.png").write_bytes(b"")

    result = cli("run", "--method", "mean", *two, *SD)

    assert result.exit_code == 1
    assert "day: mean failed on cup" in result.stderr
    assert not fusekit.Results.load("runs/night").failures


def test_outside_results_need_a_subfolder_for_each_data_set(two, cli, tmp_path):
    cli("run", "--method", "mean", *two, *SD)
    shutil.copytree("runs/day/fused/mean", "theirs/Day")
    words = "run", "--results", "Rival=theirs", *SD

    assert "has none called night" in cli(*words, *two).stderr
    shutil.copytree("runs/night/fused/mean", "theirs/night")
    assert cli(*words, *two).exit_code == cli(*words, *two[2:]).exit_code == 0
    summary = fusekit.Results.load("runs/night").summary
    assert summary["Rival"] == summary["mean"]


def test_scenes_are_picked_by_name_in_each_data_set(two, cli, tmp_path):
    def run(*names):
        return cli("run", "--method", "mean", *two, *SD, *(f"--scene={name}" for name in names))

    assert "None of the data sets has a scene 'bat'" in run("gray", "bat").stderr
    assert "night has no scene 'cup'" in run("cup").stderr
    assert not (tmp_path / "runs").exists()
    assert run("owl", "cup", "pilot").exit_code == 0
    assert list(fusekit.Results.load("runs/night").scenes) == ["owl", "pilot"]


def test_a_misspelt_scene_is_refused(brackets):
    with pytest.raises(fusekit.InputError, match="Did you mean 'pilot'"):
        fusekit.run("mean", brackets, scenes=["cup", "Pilot"])


def test_a_list_of_scenes_is_a_data_set(out):
    def run(level):
        frames = [np.full((8, 8), each, np.uint8) for each in (10, level)]
        scenes = (fusekit.Scene(name, frames, truth=frames[0]) for name in "ab")
        return fusekit.run("mean", scenes, task="exposure", metrics=["gt_psnr"], out=out)

    assert run(20).summary["mean"]["gt_psnr"] == pytest.approx(20 * np.log10(255 / 5))
    assert list(run(40).scenes) == ["a", "b"]
    assert load(out / "fused/mean/b.png").max() == 25


@pytest.mark.parametrize(("data", "message"), [([], "no scenes"), (["mefb"], "a run of each")])
def test_a_list_of_anything_else_is_refused(data, message):
    with pytest.raises(fusekit.InputError, match=message):
        fusekit.run("mean", data)


def test_a_loaded_data_set_is_run_as_the_one_it_came_from(brackets):
    loaded, named = (
        fusekit.run("mean", data, metrics=["sd"], limit=1)
        for data in (fusekit.load_dataset(brackets), brackets)
    )

    assert loaded.facts["origin"] == named.facts["origin"] != ""
    assert loaded.scenes == named.scenes
