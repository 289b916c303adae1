import math
import shutil

import numpy as np
import pytest

import fusekit
from fusekit.harness.outside import match_results
from scenes import load, read_csv, save


def matched(tmp_path, scenes, files, method="Mine"):
    for name in files.split():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = match_results(method, tmp_path, scenes.split())
    return [
        found.files[scene].relative_to(tmp_path).as_posix()
        if scene in found.files
        else found.problems[scene].partition(":")[0]
        for scene in scenes.split()
    ]


@pytest.mark.parametrize(
    ("scenes", "files"),
    [
        ("cup Sky house", "cup.png sKY.JPG HOUSE_Other.tif"),
        ("cup Sky", "fused_cup.png fused-sky.bmp"),
        ("Window Window2 Window_night", "Window_X.png Window2_X.png Window_night_X.png"),
        ("1 2 12", "001.png 2.png 12.png"),
        ("1 2 3", "1_U2Fusion.png 2_U2Fusion.png 3_U2Fusion.png"),
        ("0 1", "fusion_0.png F1.png"),
        ("lytro_01 lytro_10", "lytro-1.png Lytro10_F.png"),
        ("lytro_01 lytro_10", "1.png 10.png"),
        ("a-1 a_1", "a-1.png a_1.png"),
        ("+<b>A&B_1% cup", "+%3Cb%3EA&B_1%25.png cup.png"),
        ("1 2", "1/fused.png 2/2_fused.png"),
    ],
)
def test_files_match_scenes_as_people_name_them(scenes, files, tmp_path):
    assert matched(tmp_path, scenes, files) == files.split()


@pytest.mark.parametrize(
    ("scenes", "files", "expected"),
    [
        ("cup sky", "cup.png cup.jpg sky.png", "Ambiguous sky.png"),
        ("cup sky", "cup_a.png cup_b.png sky.png", "Ambiguous sky.png"),
        ("cup sky", "cup_sky.png", "Ambiguous Ambiguous"),
        ("cup sky", "cupboard.png sky.png", "Missing sky.png"),
        ("cup sky sea", "cup_02.png sky.png sea.png", "Missing sky.png sea.png"),
        ("1 2", "11.png 2.png", "Missing 2.png"),
        ("1 2", "1_v2.png 2_v2.png 5_v2.png", "1_v2.png 2_v2.png"),
        ("cup sky", "cup_Mine.png cup_GFF.png sky_GFF.png", "cup_Mine.png Missing"),
    ],
)
def test_no_file_is_guessed(scenes, files, expected, tmp_path):
    assert matched(tmp_path, scenes, files) == expected.split()


@pytest.mark.parametrize(
    ("scenes", "files", "message"),
    [
        ("cup sky", "1.png 2.png", "No image in .* is named after a scene"),
        ("cup ICCV_01", "1.png", "No image in .* is named after a scene"),
        ("1 2 3", "f0.png f1.png f2.png", "count from 1"),
    ],
)
def test_numbers_never_stand_for_positions(scenes, files, message, tmp_path):
    with pytest.raises(fusekit.InputError, match=message):
        matched(tmp_path, scenes, files)


@pytest.fixture
def theirs(brackets, tmp_path):
    """What a program that averages the sources would have saved."""
    for scene in brackets.iterdir():
        dark, bright = (load(path).astype(int) for path in sorted(scene.iterdir()))
        average = ((dark + bright) // 2).astype(np.uint8)
        save(tmp_path / "theirs" / f"{scene.name.upper()}_Avg.bmp", average)
    return tmp_path / "theirs"


def test_outside_results_score_as_the_same_images_of_ours(brackets, theirs, out):
    results = fusekit.run("mean", brackets, results={"Avg": theirs}, metrics=["qabf"], out=out)

    assert results.summary["Avg"] == results.summary["mean"]
    assert math.isnan(results.seconds("Avg"))


def test_bad_files_are_listed_and_leave_no_mean(brackets, theirs, out, cli):
    (theirs / "CUP_Avg.bmp").unlink()
    save(theirs / "GRAY_Avg.bmp", np.zeros((32, 36), np.uint8))

    words = "--dataset", brackets, "--metric", "sd", "--workers", 0, "--out", out
    result = cli("run", "--results", f"Avg={theirs}", *words)

    assert result.exit_code == 1
    assert "Avg failed on cup: Missing" in result.stderr
    assert "GRAY_Avg.bmp is 36x32, but the scene is scored at 72x64" in result.stderr
    assert [row["status"] for row in read_csv(out / "scores.csv")] == ["failed", "failed", "ok"]
    assert read_csv(out / "summary.csv") == [{"method": "Avg", "sd": ""}]


def test_only_a_changed_file_is_read_again(brackets, theirs, out):
    def rerun():
        results = fusekit.run([], brackets, results={"Avg": theirs}, metrics=["sd"], out=out)
        return results, {path.stem: path.stat().st_mtime_ns for path in out.glob("fused/Avg/*")}

    _, before = rerun()
    save(theirs / "GRAY_Avg.bmp", np.zeros((64, 72), np.uint8))
    (theirs / "CUP_Avg.bmp").unlink()
    results, after = rerun()

    assert results.scores["Avg", "gray", "sd"].value == 0
    assert results.scores["Avg", "cup", "sd"].status == "failed"
    assert after["pilot"] == before["pilot"]


def test_a_later_metric_needs_no_outside_folder(brackets, theirs, out):
    fusekit.run([], brackets, results={"Avg": theirs}, metrics=["sd"], out=out)
    shutil.rmtree(theirs)

    results = fusekit.run("mean", brackets, metrics=["en"], out=out)

    assert results.summary["Avg"] == results.summary["mean"]


def test_a_runs_own_pictures_are_not_taken_as_outside_results(brackets, out):
    fusekit.run({"Avg": "mean"}, brackets, metrics=["sd"], out=out)

    with pytest.raises(fusekit.InputError, match="this run's own pictures"):
        fusekit.run([], brackets, results={"Avg": out / "fused/Avg"}, out=out)
    assert len(list(out.glob("fused/Avg/*.png"))) == 3


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (["Avg"], "NAME=FOLDER"),
        (["Avg=a", "Avg=b"], "Two folders"),
        (["Avg=no/where"], "not a folder"),
        (["mean=."], "both a method and outside results"),
    ],
)
def test_a_mistake_in_the_option_is_named(pairs, message, brackets, out, cli):
    options = [word for pair in pairs for word in ("--results", pair)]

    result = cli("run", "--method", "mean", "--dataset", brackets, "--out", out, *options)

    assert result.exit_code != 0
    assert message in result.stderr
