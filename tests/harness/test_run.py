import hashlib
import math
import sqlite3
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import filelock
import numpy as np
import pytest

import fusekit
from fusekit.harness import jobs
from fusekit.metric import metric
from fusekit_classic.general.mean import Mean
from scenes import load, read_csv, save

CALLS = []
CHECK = 1  # A user's method must reproduce one stored scene to keep the others.


@dataclass(frozen=True, kw_only=True)
class Counted(fusekit.Fuser):
    name = "counted"
    gain: float = 1.0
    table: Path | None = None

    def fuse(self, stack):
        if stack.shape[2] == 72:  # Not the corner that warms it up.
            CALLS.append(self)
        return self.gain * stack.mean(axis=0)


def fusions_made(*args, metrics=("sd",), **options):
    CALLS.clear()
    fusekit.run(*args, metrics=metrics, **options)
    return len(CALLS)


def brightest(stack):
    return stack.max(axis=0)


def darkest(stack):
    return stack.min(axis=0)


@metric(better="lower", sources="none")
def level(fused, sources):
    return fused.pixels.mean()


@metric(better="zero", sources="none")
def offset(fused, sources):
    return fused.pixels.mean() - 255


def test_a_first_calls_loading_is_not_in_the_time(brackets, monkeypatch):
    clock, fuse = [0.0], Mean.fuse

    def slow_at_first(self, stack):
        clock[0] += 1 if clock[0] else 100
        return fuse(self, stack)

    monkeypatch.setattr(Mean, "fuse", slow_at_first)
    monkeypatch.setattr(jobs, "time", SimpleNamespace(perf_counter=lambda: clock[0]))

    assert fusekit.run("mean", brackets, metrics=["sd"], limit=1).seconds("mean") == 1


def test_the_run_folder_holds_images_scores_means_and_a_report(brackets, out):
    fusekit.run(["mean", "dwt:levels=1"], brackets, metrics=["sd", "en"], out=out)

    dark, bright = (load(brackets / "gray" / name).astype(int) for name in ("1.png", "2.png"))
    np.testing.assert_array_equal(load(out / "fused/mean/gray.png"), (dark + bright) // 2)
    scores = read_csv(out / "scores.csv")
    assert list(scores[0]) == ["dataset", "scene", "method", "metric", "value", "status"]
    assert len(scores) == 3 * 2 * 2
    deviations = [np.atleast_3d(load(p)).std(axis=(0, 1)).mean() for p in out.glob("fused/mean/*")]
    summary = {row.pop("method"): row for row in read_csv(out / "summary.csv")}
    assert {method: list(row) for method, row in summary.items()} == {
        "mean": ["sd", "en"],
        "dwt:levels=1": ["sd", "en"],
    }
    assert float(summary["mean"]["sd"]) == pytest.approx(np.mean(deviations), rel=1e-12)
    assert "fused/mean/gray.png" in (out / "report.html").read_text()
    assert sqlite3.connect(out / "store.sqlite").execute("PRAGMA user_version").fetchone() == (1,)


def test_a_run_records_versions_options_and_input_hashes(brackets):
    results = fusekit.run("dwt:levels=1", brackets, metrics=["sd"])

    assert results.facts["commands"][0]["versions"]["numpy"] == np.__version__
    assert results.methods["dwt:levels=1"]["options"]["levels"] == 1
    checksum = hashlib.sha256((brackets / "cup/1.png").read_bytes()).hexdigest()
    assert results.scenes["cup"]["sources"][0]["sha256"] == checksum


@pytest.mark.parametrize(
    ("judge", "order"),
    [(level, ["darkest", "mean", "brightest"]), (offset, ["brightest", "mean", "darkest"])],
)
def test_the_ranking_follows_the_metrics_direction(judge, order, brackets):
    results = fusekit.run(["mean", brightest, darkest], brackets, metrics=[judge])

    assert list(results.mean_ranks.items()) == list(zip(order, [1, 2, 3], strict=True))


@pytest.mark.parametrize(("method", "task"), [("mertens", "exposure"), ("gfdf", "focus")])
def test_the_default_is_the_demo_set_of_the_methods_task(method, task, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    results = fusekit.run([method], metrics=["gt_psnr"])

    assert results.facts["dataset"] == f"demo_{task}"
    assert len(results.scenes) >= 4
    assert results.summary[method]["gt_psnr"] > 15
    assert not list(tmp_path.iterdir())


def test_only_what_is_new_or_changed_is_fused_again(brackets, out):
    assert fusions_made(Counted(), brackets, out=out, limit=2) == 2
    assert fusions_made(Counted(), brackets, out=out) == CHECK + 1
    assert fusions_made([Counted(), "mean"], brackets, out=out, metrics=["sd", "en"]) == CHECK
    assert fusions_made({"renamed": Counted(gain="1.0")}, brackets, out=out) == CHECK
    assert fusions_made({"renamed": Counted(gain=0.5)}, brackets, out=out) == 3

    save(brackets / "cup/2.png", load(brackets / "cup/2.png") // 2)
    (out / "fused/renamed/gray.png").unlink()
    assert fusions_made({"renamed": Counted(gain=0.5)}, brackets, out=out) == CHECK + 2


def test_the_copies_of_the_sources_follow_the_sources(brackets, out):
    fusekit.run("mean", brackets, metrics=["sd"], out=out)
    save(brackets / "cup/2.png", changed := load(brackets / "cup/2.png") // 2)

    fusekit.run("dwt", brackets, metrics=["sd"], out=out)

    np.testing.assert_array_equal(load(out / "sources/cup/2.png"), changed)
    assert not (out / "fused/mean/cup.png").exists()


def test_a_twelve_bit_result_keeps_its_scale_and_is_shown_at_full_brightness(tmp_path, out):
    for name, level in {"1": 4095, "2": 819}.items():
        save(tmp_path / f"data/flat/{name}.png", np.full((8, 8), level, np.uint16))

    results = fusekit.run("mean", tmp_path / "data", metrics=["sd"], out=out)

    assert load(out / "fused/mean/flat.png").max() == 2457
    assert load(results.picture("mean", "flat")).max() == 153  # 0.6 of white.


def test_a_changed_weights_file_is_not_served_from_the_store(brackets, out, tmp_path):
    (table := tmp_path / "table").write_text("1")
    fusions_made(Counted(table=table), brackets, out=out)

    assert fusions_made(Counted(table=table), brackets, out=out) == CHECK
    table.write_text("2")
    assert fusions_made(Counted(table=table), brackets, out=out) == 3


def test_a_function_is_never_served_from_the_store(brackets, out):
    first = fusekit.run({"mine": darkest}, brackets, metrics=[level], out=out)
    second = fusekit.run({"mine": brightest}, brackets, metrics=[level], out=out)

    assert second.summary["mine"]["level"] > first.summary["mine"]["level"] + 50


def test_later_commands_complete_the_table_as_one_command_would(brackets, out):
    fusekit.run("mean", brackets, metrics=["sd"], out=out)

    grown = fusekit.run("dwt", brackets, metrics=["en"], out=out)

    assert grown.summary == fusekit.run(["mean", "dwt"], brackets, metrics=["sd", "en"]).summary


def test_a_failure_or_an_undefined_score_leaves_no_mean(brackets, out):
    def picky(stack):
        return stack[0] if stack.shape[3] == 3 else 1 / 0

    def blank(stack):
        return stack[0] * (stack.shape[3] == 3)

    results = fusekit.run([picky, blank, "mean"], brackets, metrics=["cc"], out=out)

    assert [math.isnan(row["cc"]) for row in results.summary.values()] == [True, True, False]
    (failure,) = results.failures
    assert failure.startswith("picky failed on gray: ZeroDivisionError")
    gaps = {(r["method"], r["status"]) for r in read_csv(out / "scores.csv") if not r["value"]}
    assert gaps == {("picky", "failed"), ("blank", "undefined")}
    assert "undefined on 1 of 3 scenes" in repr(results)


def test_a_metric_for_pairs_is_not_applicable_to_a_longer_stack(brackets):
    save(brackets / "cup/3.png", load(brackets / "cup/2.png") // 2)

    results = fusekit.run("mean", brackets, metrics=["qy", "qabf"])

    assert results.scores["mean", "cup", "qy"].status == "not_applicable"
    assert not results.failures
    assert results.notes == ["qy: applies to 2 of 3 scenes."]


def test_a_bad_scene_fails_alone(brackets):
    (brackets / "cup/2.png").write_bytes(b"")

    results = fusekit.run("mean", brackets, metrics=["sd"])

    assert "2.png" in results.failures[0]
    assert results.scores["mean", "pilot", "sd"].status == "ok"


def test_names_stay_text(brackets, out):
    fusekit.run({"=<b>../A&B%": "mean"}, brackets, metrics=["sd"], out=out)

    assert read_csv(out / "summary.csv")[0]["method"] == "'=<b>../A&B%"
    assert "<b>../" not in (out / "report.html").read_text()
    assert [len(list(folder.iterdir())) for folder in (out / "fused").iterdir()] == [3]


def test_a_folder_in_use_or_of_another_kind_is_refused(brackets, out, tmp_path):
    fusekit.run("mean", brackets, metrics=["sd"], out=out)
    (tmp_path / "summary.csv").write_text("mine")

    with pytest.raises(fusekit.InputError, match="with the suite exposure, not transmef"):
        fusekit.run("mean", brackets, suite="transmef", out=out)
    with pytest.raises(fusekit.InputError, match=r"summary\.csv would be replaced"):
        fusekit.run("mean", brackets, out=tmp_path)
    with filelock.FileLock(out / ".lock"), pytest.raises(fusekit.InputError, match="Another run"):
        fusekit.run("mean", brackets, out=out)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": "transmf"}, "Did you mean 'transmef'"),
        ({"methods": []}, "at least one method"),
        ({"methods": ["mertens", "gfdf"]}, "no task in common"),
        ({"methods": "mean", "dataset": "mefbb"}, "Did you mean 'mefb'"),
        ({"methods": "mean", "dataset": "no/where"}, "not a folder"),
        ({"methods": "mean", "metrics": ["qab"]}, "no metric 'qab'"),
        ({"methods": "mean", "metrics": ["map_accuracy"]}, "that this run lacks"),
        ({"methods": "mean", "limit": 0}, "at least 1"),
        ({"methods": "transmef:weights=absent.pth"}, "absent.pth does not exist"),
    ],
)
def test_a_mistake_is_named_before_any_work(arguments, message):
    with pytest.raises(fusekit.InputError, match=message):
        fusekit.run(**arguments)
