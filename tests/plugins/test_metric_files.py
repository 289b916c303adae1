"""A metric in a file of the user's own, as in ``--metric mine.py:level``."""

import json
from pathlib import Path

import numpy as np
import pytest

import fusekit
from fusekit.metric import metric
from scenes import load, save_brackets

LEVEL = """
from pathlib import Path
from fusekit.metric import metric

@metric(better="lower", sources="none", title="L_{mean}")
def level(fused, sources):
    "The mean level."
    return fused.pixels.mean() * float(Path("gain.txt").read_text())

def plain(fused, sources):
    return 1
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_brackets(Path("data"))
    Path("mine.py").write_text(LEVEL)
    Path("gain.txt").write_text("1")


def run(method="mean", metric="mine.py:level", **options):
    return fusekit.run(method, "data", metrics=[metric], out="run", **options)


def level_of_the_cup(results):
    return results.scores["mean", "cup", "level"].value / load("run/fused/mean/cup.png").mean()


def test_workers_score_with_it_and_a_report_needs_no_file(cli):
    assert level_of_the_cup(run(workers=1)) == pytest.approx(1)
    Path("mine.py").unlink()

    results = fusekit.Results.load("run")

    assert results.metric_info["level"].title == "L_{mean}"
    assert results.metrics["level"]["summary"] == "The mean level."
    assert cli("report", "run", "--format", "latex").exit_code == 0


def test_an_edit_to_it_or_to_what_it_reads_scores_again_and_fuses_nothing():
    first = run()
    Path("gain.txt").write_text("2")
    assert level_of_the_cup(run()) == pytest.approx(2)

    total = load("run/fused/mean/gray.png").sum()  # Not of the scene that is scored as a check.
    Path("mine.py").write_text(
        LEVEL.replace("return fused", f"return 0 if fused.pixels.sum() == {total} else fused")
    )
    edited = run()

    assert edited.scores["mean", "gray", "level"].value == 0
    assert edited.fusions == first.fusions


def test_an_unchanged_metric_scores_only_one_picture_again():
    log = "Path('calls').write_text(Path('calls').read_text() + '.'); return fused"
    Path("mine.py").write_text(LEVEL.replace("return fused", log))
    Path("calls").touch()

    for _ in range(2):
        run(color="gray")

    assert len(Path("calls").read_text()) == 3 + 1


def test_an_installed_metric_of_its_name_never_stands_in_for_it():
    Path("mine.py").write_text(LEVEL.replace("better=", 'name="sd", better='))
    before = run()

    after = run("dwt", "en")

    assert after.summary["mean"]["sd"] == before.summary["mean"]["sd"]
    assert after.scores["dwt", "cup", "sd"].status == "not_run"
    with pytest.raises(fusekit.InputError, match="Two metrics are called sd"):
        fusekit.run("mean", "data", metrics=["sd", "mine.py:level"])


def test_score_takes_it_too(cli):
    files = "data/cup/2.png", "data/cup/1.png", "data/cup/2.png"

    result = cli("score", *files, "--metric", "mine.py:level", "--json")

    assert json.loads(result.stdout) == {"level": pytest.approx(load(files[0]).mean())}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("mine.py", "needs a name: mine.py:NAME. It defines level"),
        ("mine.py:lvl", "has no 'lvl'. It defines level"),
        ("mine.py:plain", r"not a metric. Put @metric\(better="),
        ("mine.py:level:gain=2", "takes no options"),
        ("other.py:level", "no file other.py"),
    ],
)
def test_a_mistake_is_named(spec, message):
    with pytest.raises(fusekit.InputError, match=message):
        run(metric=spec)


@pytest.mark.parametrize("color", ["channels", "side_by_side", "gray"])
def test_a_metric_may_ask_for_whole_colour_images(color):
    seen = []

    @metric(better="higher", keeps_color=True)
    def learned(fused, sources):
        seen.extend(picture.to_tensor() for picture in (fused, *sources))
        return 1

    red, gray = np.full((4, 5, 3), (255, 0, 0), np.uint8), np.full((4, 5), 51, np.uint8)
    learned(red, [gray, red], color)

    assert [tensor.shape for tensor in seen] == [(1, 3, 4, 5)] * 3
    expected = [76 / 255] * 3 if color == "gray" else [1, 0, 0]
    assert seen[0][0, :, 0, 0].tolist() == pytest.approx(expected)
    assert seen[1][0, :, 0, 0].tolist() == pytest.approx([0.2] * 3)
