"""A run folder never shows an outdated score, loses a good one, or says whose machine made it."""

import json
import shutil
import sqlite3
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch

import fusekit
from fusekit.nn.fuser import TorchFuser
from scenes import load, read_csv, save, save_brackets

SD = ["--metric", "sd", "--workers", 0]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def namesakes():
    first, second = save_brackets(Path("SICE/test")), save_brackets(Path("MEFB/test"))
    for file in second.glob("*/*.png"):
        save(file, load(file)[::-1] // 2)
    return first, second


def test_two_data_sets_of_one_name_get_a_run_folder_each(cli):
    first, second = namesakes()
    cli("run", "--method", "mean", "--dataset", first, *SD)
    before = Path("runs/test/scores.csv").read_bytes(), load("runs/test/fused/mean/cup.png")

    for _ in range(2):
        assert cli("run", "--method", "mean", "--dataset", second, *SD).exit_code == 0

    assert sorted(path.name for path in Path("runs").iterdir()) == ["MEFB-test", "test"]
    assert Path("runs/test/scores.csv").read_bytes() == before[0]
    np.testing.assert_array_equal(load("runs/test/fused/mean/cup.png"), before[1])


def test_a_namesake_is_refused_a_folder_that_was_named_but_a_moved_data_set_is_not():
    first, second = namesakes()
    before = fusekit.run("mean", first, metrics=["sd"], out="run")

    with pytest.raises(fusekit.InputError, match="another data set called test"):
        fusekit.run("mean", second, metrics=["sd"], out="run")
    after = fusekit.run("mean", shutil.move(first, "test"), metrics=["sd"], out="run")

    assert after.fusions == before.fusions  # With the very times: nothing ran.


SCRIPTS = {
    "str option": "def f(x, file='gain.txt'):\n    return x[0] * 0 + float(open(file).read())",
    "from __file__": (
        "GAIN = float(open(__file__.replace('mine.py', 'ga' + 'in.txt')).read())\n"
        "def f(stack):\n    return stack[0] * 0 + GAIN"
    ),
}


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("script", SCRIPTS)
def test_an_edit_to_any_file_that_a_method_reads_is_noticed(script, workers, brackets):
    Path("mine.py").write_text(SCRIPTS[script])

    def run(gain):
        Path("gain.txt").write_text(gain)
        return fusekit.run({"f": "mine.py:f"}, brackets, metrics=["sd"], out="run", workers=workers)

    first, same = run("0.2"), run("0.2")
    run("0.4")

    assert same.fusions == first.fusions
    assert {load(path).max() for path in Path("run/fused/f").iterdir()} == {102}


@dataclass(frozen=True, kw_only=True)
class Constant(TorchFuser):
    name = "constant"
    file: str = "gain.txt"

    def load_network(self):
        network = torch.nn.Identity()
        network.gain = float(Path(self.file).read_text())
        return network

    def infer(self, network, stack):
        return 0 * stack[0] + network.gain


def test_a_network_that_this_process_has_loaded_does_not_hide_such_an_edit(brackets):
    for gain in ("0.2", "0.4"):
        Path("gain.txt").write_text(gain)
        fusekit.run(Constant(), brackets, metrics=["sd"], out="run")

    assert {load(path).max() for path in Path("run/fused/constant").iterdir()} == {102}


def test_a_killed_rerun_shows_no_score_of_sources_that_changed(brackets):
    fusekit.run("mean", brackets, metrics=["sd"], out="run")
    save(brackets / "cup/2.png", load(brackets / "cup/2.png") // 2)
    program = (
        "import os, sys, fusekit, fusekit_classic.general.mean as mean\n"
        "mean.Mean.fuse = lambda *_: os._exit(9)\n"
        "fusekit.run('mean', sys.argv[1], metrics=['sd'], out='run')"
    )

    assert subprocess.run([sys.executable, "-c", program, brackets]).returncode == 9

    statuses = {row["scene"]: row["status"] for row in read_csv(Path("run/scores.csv"))}
    assert statuses == {"cup": "not_run", "gray": "ok", "pilot": "ok"}


def test_nothing_that_is_passed_on_holds_an_absolute_path(tmp_path, cli):
    home = tmp_path / "Ada Example"
    data = save_brackets(home / "data")
    (data / "pilot/2.png").write_bytes(b"damaged")
    save(home / "theirs/cup.png", load(data / "cup/1.png"))
    save(home / "theirs/gray.png", load(data / "gray/1.png")[1:])
    (home / "gain.txt").write_text("0.5")
    methods = {"mean": "mean", "mine": Constant(file=str(home / "gain.txt"))}

    results = fusekit.run(methods, data, results={"Theirs": home / "theirs"}, out="run")
    cli("report", "run", "--format=json", "--format=html", "--out=paper")

    assert len(results.failures) >= 3
    assert results.scenes["cup"]["sources"][0]["file"] == "cup/1.png"
    for file in ("run/store.sqlite", "run/report.html", "paper/results.json", "paper/report.html"):
        assert b"Ada Example" not in Path(file).read_bytes(), file


def test_the_json_of_an_older_run_holds_no_absolute_path_either(brackets, cli):
    fusekit.run("mean", brackets, metrics=["sd"], out="run")
    with sqlite3.connect("run/store.sqlite") as store:
        store.execute("UPDATE scenes SET about = replace(about, '\"cup/', '\"/home/ada/cup/')")

    document = json.loads(cli("report", "run", "--format=json").stdout)

    assert document["scenes"]["cup"]["sources"][0]["file"] == "1.png"


def test_other_patterns_in_one_folder_do_not_replace_a_runs_scenes(cli):
    save_brackets(Path("data"))
    for file in Path("data").glob("*/*.png"):
        save(file.with_stem(f"flipped{file.stem}"), load(file)[::-1])

    for stem in ("", "flipped"):
        patterns = [f"--source=data/*/{stem}{number}.png" for number in (1, 2)]
        assert cli("run", "--method=mean", *patterns, *SD).exit_code == 0

    first, second = (load(path) for path in Path("runs").glob("*/fused/mean/cup.png"))
    np.testing.assert_array_equal(first, second[::-1])
