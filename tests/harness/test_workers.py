"""The real command, with worker processes and a third party's plugin."""

import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import fusekit
from fusekit.harness.executors.worker_process import WorkerProcess
from scenes import read_csv, save

PLUGIN = Path(__file__).parents[1] / "support" / "trouble_plugin"


def start(*words, **variables):
    return subprocess.Popen(
        [sys.executable, "-m", "fusekit", *map(str, words)],
        env={**os.environ, "PYTHONPATH": str(PLUGIN), **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(*words, **variables):
    process = start(*words, **variables)
    return *process.communicate(timeout=300), process.returncode


def run_words(brackets, out, *methods):
    chosen = [word for method in methods for word in ("--method", method)]
    return ["run", *chosen, "--dataset", brackets, "--metric", "sd", "--out", out]


@pytest.mark.parametrize(("how", "cause"), [("raise", "out of cheese"), ("crash", "crashed")])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_bad_job_is_reported_and_the_others_finish(how, cause, device, brackets, out):
    words = [*run_words(brackets, out, f"trouble:how={how}", "mean"), "--device", device]

    _, errors, status = finish(*words, "--workers", 2)

    assert status == 1
    assert f"trouble:how={how} failed on gray" in errors
    assert cause in errors
    assert "Traceback" not in errors
    assert sorted(row["status"] for row in read_csv(out / "scores.csv")) == ["failed"] + 5 * ["ok"]
    assert [bool(row["sd"]) for row in read_csv(out / "summary.csv")] == [True, False]

    _, errors, status = finish(*words, BEHAVE="1")

    assert status == 0
    assert "1 job(s) remain" in errors


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_job_that_hangs_is_stopped_and_the_others_finish(device, brackets, monkeypatch):
    """Time stands still for the healthy jobs, so that they pass on a machine of any speed."""
    (log := brackets.with_name("log")).touch()

    def seconds(worker):
        hangs = worker.job.scene.name == "gray" and worker.job.method == "trouble"
        return math.inf if hangs and "hanging" in log.read_text() else 0

    monkeypatch.setattr(WorkerProcess, "seconds", property(seconds))
    monkeypatch.syspath_prepend(PLUGIN)
    from trouble import Trouble

    methods = {"trouble": Trouble(how="hang", note=str(log)), "mean": "mean"}

    results = fusekit.run(methods, brackets, metrics=["sd"], device=device, workers=2)

    (failure,) = results.failures
    assert failure.startswith("trouble failed on gray: Stopped after the time limit")
    assert results.scores.having("ok").sum() == 5


def test_the_time_limit_stops_a_job_that_never_ends(brackets, out):
    words = run_words(brackets, out, "trouble:how=hang")

    _, errors, status = finish(*words, "--timeout", 0.5)

    assert status == 1
    assert "gray" in errors
    assert "time limit of 0.5 s" in errors


@pytest.mark.parametrize(("device", "processes"), [("cpu", 3), ("cuda", 1)])
def test_methods_on_a_gpu_share_one_process_and_score_the_same(device, processes, brackets, out):
    log = brackets.with_name("log")
    # Without waiting for company, a quick worker could take a slow one's job.
    words = run_words(brackets, out, f"trouble:log={log},company={processes}")

    *_, status = finish(*words, "--device", device, "--workers", 3, "--timeout", 100)

    assert status == 0
    assert len(set(log.read_text().split())) == processes
    alone = fusekit.run(lambda stack: stack.mean(axis=0), brackets, metrics=["sd"])
    np.testing.assert_array_equal(fusekit.Results.load(out).scores.numbers, alone.scores.numbers)
    assert len(list(out.glob("sources/*"))) == len(list(out.glob("fused/*/*.png"))) == 3


def test_a_fault_in_a_kernel_gives_the_next_job_a_new_process(out, tmp_path):
    for scene, frame in np.ndindex(3, 2):
        save(tmp_path / "gray" / f"scene{scene}" / f"{frame}.png", np.eye(9, dtype=np.uint8))
    words = run_words(tmp_path / "gray", out, f"trouble:how=kernel,log={tmp_path / 'log'}")

    _, errors, _ = finish(*words, "--device", "cuda", "--workers", 2)

    assert "device-side assert" in errors
    assert len(set((tmp_path / "log").read_text().split())) == 3


def test_a_killed_run_takes_its_workers_along_and_resumes(brackets, out, tmp_path):
    (log := tmp_path / "log").touch()
    words = [*run_words(brackets, out, f"trouble:how=hang,log={log}"), "--workers", 1]
    process = start(*words)
    while process.poll() is None and len(log.read_text().split()) < 2:
        time.sleep(0.05)

    process.kill()
    process.communicate(timeout=30)  # The pipes close only when the worker has ended too.
    *_, status = finish(*words, BEHAVE="1")

    assert status == 0
    assert len(log.read_text().split()) == 5  # Three scenes, one in flight, and one as a check.
    unbroken = fusekit.run(lambda stack: stack.mean(axis=0), brackets, metrics=["sd"])
    assert float(read_csv(out / "summary.csv")[0]["sd"]) == unbroken.summary["<lambda>"]["sd"]


def test_a_broken_plugin_and_a_clash_are_named_and_harm_nothing_else(brackets, out):
    listing, errors, status = finish("list", "methods", "--json")

    assert status == 0
    assert {"trouble", "mean"} <= {method["name"] for method in json.loads(listing)}
    assert "'unimportable' (trouble) is broken" in errors

    _, errors, status = finish(*run_words(brackets, out, "laplacian"))

    assert status == 1
    assert "'classic' (fusekit-imaging) and 'trouble' (trouble)" in errors


def test_all_means_the_tasks_methods_and_skips_those_that_cannot_download(
    brackets, monkeypatch, caplog
):
    monkeypatch.syspath_prepend(PLUGIN)
    import trouble

    from fusekit.plugin_host.registry import Catalog, Plugin, installed

    methods = Catalog("method")
    for method in (trouble.Trouble, trouble.Offline, installed().methods["gfdf"]):
        methods.add(method.name, method, Plugin("test"))
    monkeypatch.setattr(installed(), "methods", methods)

    everything = fusekit.run("all", brackets, metrics=["sd"])

    assert (list(everything.methods), everything.failures) == (["trouble"], [])
    assert "Skipped offline. No network." in caplog.text
    assert fusekit.run("offline", brackets, metrics=["sd"]).failures


def test_a_run_that_is_killed_again_and_again_redoes_only_what_was_in_flight(out, tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(60, 2, 4, 65), dtype=np.uint8)
    for scene, frame in np.ndindex(60, 2):
        save(tmp_path / "noise" / f"scene{scene}" / f"{frame}.png", noise[scene, frame])
    (log := tmp_path / "log").touch()
    words = [*run_words(tmp_path / "noise", out, f"trouble:log={log}", "mean"), "--workers", 2]
    moments = [
        lambda: (out / "store.sqlite").exists(),
        lambda: len(log.read_text().split()) >= 10,
        lambda: len(log.read_text().split()) >= 35,
    ]

    for has_come in moments:
        process = start(*words)
        while process.poll() is None and not has_come():
            time.sleep(0.001)
        process.kill()
        process.communicate(timeout=30)
        assert process.returncode == -9
    *_, status = finish(*words)

    assert status == 0
    assert len(log.read_text().split()) <= 60 + 2 * 3  # Two kills: a job a worker, and a check.
    unbroken = fusekit.run(
        ["mean", lambda stack: stack.mean(axis=0)], tmp_path / "noise", metrics="sd"
    )
    resumed = fusekit.Results.load(out)
    np.testing.assert_array_equal(resumed.scores.numbers, unbroken.scores.numbers[::-1])
    assert len(list(out.glob("sources/*/*.png"))) == 120
    assert not list(out.rglob(".draft-*"))


def test_a_second_run_on_a_folder_in_use_is_refused_but_a_report_is_not(brackets, out, tmp_path):
    (log := tmp_path / "log").touch()
    process = start(*run_words(brackets, out, f"trouble:how=hang,log={log}"), "--workers", 1)
    try:
        while process.poll() is None and len(log.read_text().split()) < 2:
            time.sleep(0.05)

        with pytest.raises(fusekit.InputError, match="Another run is using"):
            fusekit.run("mean", brackets, out=out)
        statuses = [score.status for score in fusekit.Results.load(out).scores.values()]
    finally:
        process.kill()
        process.communicate(timeout=30)

    assert statuses == ["ok", "not_run", "not_run"]
