"""A real ``dask scheduler`` and two ``dask worker`` processes, on loopback."""

import json
import os
import pickle
import platform
import socket
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import fusekit
from fusekit.harness.executors import transfer
from fusekit.plugin_host.methods import make_fuser
from scenes import load, save, save_brackets

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    folder, processes = tmp_path_factory.mktemp("cluster"), []

    def dask(*words):
        command = [sys.executable, "-m", "dask", *words, *LOOPBACK, "--scheduler-file", "at.json"]
        retry_once = {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
        processes.append(subprocess.Popen(command, cwd=folder, env=os.environ | retry_once))

    try:
        dask("scheduler", "--port", "0")
        for _ in range(2):
            dask("worker", "--nthreads", "1", "--local-directory", ".")
        with distributed.Client(scheduler_file=str(folder / "at.json"), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads((folder / "at.json").read_text())["address"]
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait(60)


@pytest.fixture
def private(tmp_path, monkeypatch):
    """Work in a folder whose relative paths mean nothing to the workers, as on another machine."""
    monkeypatch.chdir(tmp_path)
    save_brackets(Path("data"))

    class Relative(fusekit.Dataset):
        name, task = "relative", "exposure"

        def scenes(self, limit=None):
            return [
                fusekit.Scene(each.name, [each / "1.png", each / "2.png"], truth=each / "2.png")
                for each in sorted(Path("data").iterdir())
            ]

    return Relative()


def pictures(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*.png")}


def test_a_method_in_a_file_travels_to_the_workers(scheduler, private):
    (file := Path("try.py")).write_text("def pick(stack, index=0):\n    return stack[index]")
    fuser = make_fuser("try.py:pick:index=1")
    file.unlink()

    results = fusekit.run([fuser], private, metrics=["gt_psnr"], scheduler=scheduler)

    assert results.summary["pick:index=1"]["gt_psnr"] == float("inf")


def test_a_metric_in_a_file_and_the_common_area_travel_too(scheduler, private):
    Path("mine.py").write_text(
        "from fusekit.metric import metric\n"
        "@metric(better='higher')\n"
        "def rows(fused, sources):\n    return len(fused.pixels)"
    )
    settings = {"metrics": ["mine.py:rows"], "scheduler": scheduler, "out": "run"}
    whole = fusekit.run("mean", private, **settings)
    for path in Path("run/fused/mean").iterdir():
        save(Path("theirs", path.name), load(path)[8:])

    common = fusekit.run([], private, results={"Rival": "theirs"}, common=True, **settings)

    assert whole.summary == {"mean": {"rows": 64}}
    assert common.summary == {"mean": {"rows": 56}, "Rival": {"rows": 56}}
    assert len(load(common.picture("mean", "cup"))) == 56


def test_a_cluster_gives_a_local_runs_scores_and_pictures(scheduler, private):
    @dataclass(frozen=True, kw_only=True)
    class Weighted(fusekit.Fuser):
        name = "weighted"
        weights: Path

        def fuse(self, stack):
            return stack.mean(axis=0) * float(self.weights.read_text())

    Path("weights").write_text("0.5")
    fusekit.run("dwt", private, metrics=["sd"], out="theirs")

    def grow(out, **where):
        methods, outside = ["mean", Weighted(weights="weights")], {"Theirs": "theirs/fused/dwt"}
        fusekit.run(methods, private, results=outside, metrics=["sd"], out=out, **where)
        return fusekit.run("mean", private, metrics=["gt_psnr"], out=out, **where)

    here, there = grow("here"), grow("there", scheduler=scheduler)

    assert [score.status for score in there.scores.values()] == 3 * 3 * 2 * ["ok"]
    assert there.scores == here.scores
    assert pictures("there") == pictures("here")
    assert there.facts["commands"][-1]["workers"][0]["versions"]["numpy"]


def test_a_run_survives_a_killed_worker(scheduler, private, tmp_path):
    def fatal_once(stack):
        if stack.shape[3] == 1 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), 9)
        return stack.mean(axis=0)

    there = fusekit.run([fatal_once, "mean"], private, metrics=["sd"], scheduler=scheduler)

    assert (tmp_path / "killed").exists()
    assert there.failures == []
    assert there.scores == fusekit.run([fatal_once, "mean"], private, metrics=["sd"]).scores


def test_a_job_that_always_crashes_fails_alone(scheduler, private):
    def fatal(stack):
        return stack[0] if stack.shape[3] == 3 else os._exit(1)

    results = fusekit.run([fatal, "mean"], private, metrics=["sd"], scheduler=scheduler)

    (failure,) = results.failures
    assert failure.startswith("fatal failed on gray: The worker process crashed")


def test_a_job_that_hangs_fails_alone(scheduler, private, tmp_path, monkeypatch):
    def slow(stack):
        while stack.shape[3] == 1 and not (tmp_path / "over").exists():
            time.sleep(0.1)
        return stack[0]

    def with_a_short_limit_for_gray(run, job, packages, timeout):
        is_gray = pickle.loads(job).scene.name == "gray"
        return transfer.RemoteJob(run, job, packages, 0.1 if is_gray else timeout)

    monkeypatch.setattr("fusekit.harness.executors.cluster.RemoteJob", with_a_short_limit_for_gray)

    results = fusekit.run(slow, private, metrics=["sd"], scheduler=scheduler)
    (tmp_path / "over").touch()

    (failure,) = results.failures
    assert failure.startswith("slow failed on gray: Stopped after the time limit")


@pytest.fixture
def pause(scheduler):
    """Pause or resume the workers, by moving the share of memory at which they do."""

    def set_share(share, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = share

    def pause(is_on):
        client.run(set_share, 1e-9 if is_on else 0.8)
        wanted = {"paused" if is_on else "running"}
        while {
            each["status"] for each in client.scheduler_info(n_workers=2)["workers"].values()
        } != wanted:
            time.sleep(0.05)

    with distributed.Client(scheduler, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        yield pause
        pause(False)


def test_workers_that_stay_paused_end_the_run(scheduler, private, pause, caplog):
    pause(True)
    (rescue := threading.Timer(30, pause, [False])).start()

    results = fusekit.run("mean", private, metrics=["sd"], scheduler=scheduler, timeout=0.5)
    rescue.cancel()

    (failure,) = results.failures
    assert failure.startswith("mean failed on cup, gray, pilot: Every Dask worker stayed paused")
    assert "has paused near its memory limit" in caplog.text


def test_the_jobs_of_a_paused_worker_go_to_another(scheduler, private, pause, tmp_path):
    def hog(stack):
        """The first job pauses its worker, which by then holds another."""
        try:
            (tmp_path / "first").touch(exist_ok=False)
        except FileExistsError:
            return stack[0]
        worker = next(iter(distributed.Worker._instances))
        worker.memory_manager.memory_pause_fraction = 1e-9
        while worker.status.name != "paused":
            time.sleep(0.05)
        return stack[0]

    (rescue := threading.Timer(60, pause, [False])).start()

    results = fusekit.run([hog, "mean"], private, metrics=["sd"], scheduler=scheduler)

    assert not rescue.finished.is_set()
    rescue.cancel()
    assert results.scores.having("ok").all()


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_a_job_under_the_nanny_reuses_the_memory_that_it_frees(scheduler, private):
    def churn(stack):
        import resource

        assert os.environ["MALLOC_TRIM_THRESHOLD_"]
        before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
        for _ in range(100):
            np.ones(1 << 20, np.uint8)  # 256 pages.
        assert resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before < 4 * 256
        return stack[0]

    assert fusekit.run(churn, private, metrics=["sd"], scheduler=scheduler).failures == []


def test_a_worker_with_other_code_is_refused(scheduler, private, monkeypatch):
    monkeypatch.setattr(transfer, "package_key", lambda name: "edited")

    results = fusekit.run("mean", private, metrics=["sd"], scheduler=scheduler)

    assert "differs from this machine's" in results.failures[0]


def test_an_absent_scheduler_is_named(private, monkeypatch):
    monkeypatch.setattr("fusekit.harness.executors.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"

        with pytest.raises(fusekit.InputError, match="Cannot reach a Dask scheduler"):
            fusekit.run("mean", private, scheduler=address)
