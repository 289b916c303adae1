"""``fusekit compare`` fails for each kind of regression, and for nothing else."""

import csv
import shutil
from dataclasses import dataclass

import pytest

import fusekit
from fusekit.download import fetch
from fusekit.plugin_host.registry import Plugin, Registry

HEADER = "dataset,scene,method,metric,value,status"
ROWS = [
    "set,cave,gff,qabf,0.5,ok",
    "set,cave,gff,qcv,200.0,ok",
    "set,cave,mean,qabf,0.25,ok",
    "set,cave,mean,qcv,400.0,ok",
    "set,house,gff,qabf,0.75,ok",
    "set,house,gff,qcv,100.0,ok",
    "set,house,mean,qabf,0.125,ok",
    "set,house,mean,qcv,300.0,ok",
]


@pytest.fixture
def save(tmp_path):
    def save(name, rows):
        (path := tmp_path / f"{name}.csv").write_text("\n".join([HEADER, *rows]), "utf-8")
        return path

    return save


@pytest.fixture
def check(cli, save):
    return lambda new, *words, old=ROWS: cli("compare", save("old", old), save("new", new), *words)


def edited(before, after):
    return [row.replace(before, after) for row in ROWS]


def without(name):
    return [row for row in ROWS if name not in row]


def test_equal_scores_pass_in_any_order(check):
    result = check(ROWS[::-1])

    assert (result.exit_code, result.stdout) == (
        0,
        "Passed: 0 of 8 scores moved past the tolerance.\n",
    )


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        (edited("0.5,", "0.49,"), "gff\n  qabf  worse on cave (0.5 -0.01)"),
        (edited("0.5,", "0.5002,"), "qabf  better on cave (0.5 +0.0002)"),
        (edited("100.0", "101"), "qcv  worse on house (100 +1)"),  # Lower is better.
        (edited("100.0", "inf"), "qcv  worse on house (100 +inf)"),
        (without("mean"), "Missing methods: mean."),
        (without("house"), "Missing scenes: house."),
        (without("qcv"), "Missing metrics: qcv."),
        (without("house,gff"), "Missing: gff on house."),
        (ROWS[1:], "Missing: qabf of gff on cave."),
        (edited("0.5,ok", ",failed"), "Failed: qabf of gff on cave."),
        (edited("0.5,ok", ",undefined"), "NaN: qabf of gff on cave."),
        (edited("0.5,ok", ",not_applicable"), "No longer applicable: qabf of gff on cave."),
        ([*ROWS, *(f"set,{s},dwt,qabf,,failed" for s in ("cave", "house"))], "Failed: qabf of dwt"),
        (edited("0.5,", "nan,"), "qabf of gff on cave, has the status ok, but its value 'nan'"),
        (edited("0.5,ok", "0.5,fine"), "has the status 'fine'"),
        (edited("set,", "other,"), "data set set and the new ones of other"),
        (edited("set,cave", "other,cave"), "mixes the data sets other, set"),
        ([*ROWS, ROWS[0]], "repeats qabf of gff on cave"),
        ([], "holds no scores"),
        (edited("400.0", '"1,400"'), "may mark thousands or decimals"),
        (edited("house", ""), "new.csv has no scene"),
    ],
)
def test_each_regression_fails_and_is_named(check, rows, said):
    result = check(rows)

    assert result.exit_code == 1
    assert said in result.output


def test_changes_that_cancel_in_the_mean_still_fail(save):
    swapped = [row.replace("cave", "house") for row in ROWS[:4]]
    swapped += [row.replace("house", "cave") for row in ROWS[4:]]

    comparison = fusekit.compare(save("old", ROWS), save("new", swapped))

    assert not comparison
    assert comparison.moves[0] == ("gff", "house", "qabf", 0.75, 0.5, "worse")
    assert len(comparison.moves) == comparison.compared == 8


def test_comparing_nothing_is_no_pass(check):
    rows = ["set,cave,gff,qabf,,failed"]

    result = check(rows, old=rows)

    assert result.exit_code == 1
    assert "Nothing was compared" in result.stdout


@pytest.mark.parametrize("cells", ["inf,ok", ",undefined", ",not_applicable", ",failed"])
def test_an_oddity_that_was_there_before_passes(check, cells):
    rows = edited("0.5,ok", cells)

    assert check(rows, old=rows).exit_code == 0


@pytest.mark.parametrize(
    ("rows", "tolerances", "status"),
    [
        (edited("0.125", "0.12509"), [], 0),
        (edited("400.0", "400.039"), [], 0),
        (edited("400.0", "400.041"), [], 1),
        (edited("0.5,", "0.49,"), ["0.02"], 0),
        (edited("0.5,", "0.49,"), ["gff=0.02"], 0),
        (edited("0.5,", "0.49,"), ["mean=0.02"], 1),
        (edited("0.5,", "0.49,"), ["gff=0.001", "0.02"], 1),
        (ROWS, ["0"], 0),
        (ROWS, ["nan"], 1),
        (ROWS, ["-1"], 1),
        (ROWS, ["typo=0.1"], 1),
        (ROWS, ["much"], 2),
    ],
)
def test_tolerances(check, rows, tolerances, status):
    assert check(rows, *(f"--tolerance={each}" for each in tolerances)).exit_code == status


@pytest.mark.parametrize("old", [without("mean"), without("house"), without("qcv"), ROWS[1:]])
def test_new_scores_are_shown_and_fail_only_if_strict(check, old):
    lenient = check(ROWS, old=old)

    assert (lenient.exit_code, check(ROWS, "--strict", old=old).exit_code) == (0, 1)
    assert lenient.stdout.startswith("New")


@pytest.mark.parametrize(
    ("delimiter", "point", "encoding"),
    [(",", ".", "utf-8-sig"), (";", ",", "cp1252"), ("\t", ",", "utf-16"), (",", ",", "utf-8")],
)
def test_a_file_that_a_spreadsheet_saved_again_is_the_same(save, delimiter, point, encoding):
    old = save("old", ['set,007,"café:a=1,b=2",qabf,0.123456789012345,ok', "set,007,'-x,qabf,1,ok"])
    with (new := old.with_name("new.csv")).open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [
                ["method", "dataset", "scene", "metric", "value", "status", "remark"],
                ["-x", "set", "7", "qabf", "1", "ok"],
                ["café:a=1,b=2", "set", "7", "qabf", f"1{point}234567890E-01", "ok", "low"],
                [""] * 7,
            ]
        )

    for comparison in (fusekit.compare(old, new), fusekit.compare(new, old)):
        assert (comparison.passed, comparison.compared) == (True, 2)


@pytest.mark.parametrize(
    "lines",
    [
        [HEADER.title(), *ROWS],
        [line.replace(",", " , ") for line in (HEADER.upper(), *ROWS)],
        ["", HEADER, *ROWS[:3], "", "   ", " , ,", *ROWS[3:]],
        ["Scores of May", "By:,me", HEADER, *ROWS, "Total,,,,1001.6,"],
        ["sep=;", *(line.replace(",", ";") for line in (HEADER, *ROWS))],
        [HEADER, *ROWS[:4], HEADER, *ROWS[4:]],
        [HEADER, *edited("cave,gff,qabf,0.5,ok", 'cave\xa0, "gff",qabf,0.5,OK')],
    ],
    ids=["capitals", "spaces", "blank lines", "title and total", "sep", "joined", "cells"],
)
def test_a_file_that_was_edited_by_hand_is_the_same(save, lines):
    old = save("old", ROWS)
    (new := old.with_name("new.csv")).write_text("\n".join(lines), "utf-8")

    comparison = fusekit.compare(old, new, tolerance=0, strict=True)

    assert (comparison.passed, comparison.compared) == (True, 8)


def test_names_that_look_the_same_match_in_a_file_and_a_run(save):
    results = fusekit.run({"cafe\u0301 ": "mean"}, "demo_exposure", metrics=["sd"], limit=1)
    ((dataset, scene, _, _, value, _),) = results.rows()
    file = save("old", [f"{dataset},{scene},caf\xe9,sd,{value},ok"])

    assert fusekit.compare(file, results, strict=True)
    assert fusekit.compare(results, file, strict=True)


@pytest.mark.parametrize("content", [b"", b"method,qabf\ngff,0.5\n", b"PK\3\4\0\xff" * 50_000])
def test_another_kind_of_file_is_refused(cli, save, content):
    (other := save("other", [])).write_bytes(content)

    result = cli("compare", other, other)

    assert result.exit_code == 1
    assert f"{other} is not a" in result.stderr


def run(function, out=None):
    return fusekit.run({"mine": function}, "demo_exposure", metrics=["gt_psnr"], limit=2, out=out)


def test_a_changed_or_broken_method_fails_against_its_run_folder(cli, tmp_path):
    def broken(stack):
        raise ValueError("no light")

    run(lambda stack: stack.mean(axis=0), old := tmp_path / "old")
    run(lambda stack: stack.mean(axis=0) / 2, new := tmp_path / "new")

    assert cli("compare", old / "scores.csv", old, "--tolerance", 0).exit_code == 0
    assert "gt_psnr  worse on camera" in cli("compare", old, new).stdout
    assert "Failed: mine on astronaut, camera. ValueError: no light" in str(
        fusekit.compare(old, run(broken))
    )


def test_accepting_makes_the_gate_pass_and_rewrites_only_what_moved(cli, save):
    old = save("old", ROWS)
    new = save("new", [row.replace("0.75", "0.75001") for row in edited("0.5,", "0.6,")])

    assert "better on cave" in cli("compare", old, new, "--accept").stdout

    assert cli("compare", old, new, "--strict").exit_code == 0
    assert set(old.read_text().split()) == {HEADER, *edited("0.5,", "0.6,")}


@pytest.mark.parametrize(
    "rows", [edited("0.5,ok", ",failed"), ROWS[1:], edited("set,", "other,")], ids=str
)
def test_a_failed_unfinished_or_unrelated_run_is_not_accepted(check, tmp_path, rows):
    assert check(rows, "--accept").exit_code == 1
    assert (tmp_path / "old.csv").read_text().split() == [HEADER, *ROWS]


def test_accepting_replaces_no_other_file(cli, save, tmp_path):
    run(lambda stack: stack[0], tmp_path / "run")
    summary = shutil.copy(tmp_path / "run" / "summary.csv", tmp_path / "means.csv")

    for target in (summary, tmp_path / "run" / "scores.csv"):
        before = target.read_bytes()
        assert cli("compare", target, tmp_path / "run", "--accept").exit_code == 1
        assert target.read_bytes() == before


@dataclass(frozen=True, kw_only=True)
class Fetching(fusekit.Fuser):
    name = "mean"
    downloads = True

    def prepare(self):
        empty = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
        fetch("owner/repo", "commit", {"weights": empty})

    def fuse(self, stack):
        return stack[0]


@pytest.fixture
def weights(monkeypatch, tmp_path):
    """Make `mean` a method that downloads, and give the place of its weights in an empty mirror."""
    registry = Registry()
    registry.methods.add("mean", Fetching, Plugin("test"))
    monkeypatch.setattr("fusekit.regression.compare.installed", lambda: registry)
    monkeypatch.setenv("FUSEKIT_MIRROR", str(tmp_path))
    monkeypatch.setenv("FUSEKIT_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "owner/repo/commit").mkdir(parents=True)
    return folder / "weights"


def test_a_method_may_be_skipped_only_on_request_and_for_want_of_weights(check, weights):
    skipped = check(without("mean"), "--allow-skips")

    assert skipped.exit_code == 0
    assert "Skipped, as their weights cannot be fetched: mean." in skipped.stdout
    assert check(without("mean")).exit_code == 1
    assert check(without("gff"), "--allow-skips").exit_code == 1
    weights.touch()
    assert check(without("mean"), "--allow-skips").exit_code == 1


@pytest.mark.usefixtures("weights")
def test_a_method_that_cannot_load_is_missing_and_not_skipped(check, monkeypatch):
    monkeypatch.setattr(Fetching, "prepare", lambda self: 1 / 0)

    assert "Missing methods: mean." in check(without("mean"), "--allow-skips").stdout


@pytest.mark.usefixtures("weights")
def test_accepting_offline_keeps_the_skipped_methods_scores(check, tmp_path):
    changed = edited("0.5,", "0.6,")

    check([row for row in changed if "mean" not in row], "--accept")

    assert set((tmp_path / "old.csv").read_text().split()) == {HEADER, *changed}
