"""Measure the harness's overhead and scaling and the report's opening time, as a Markdown table.

Run it as ``python benchmarks/harness.py [overhead] [short_run] [scenes] [page]`` on a quiet machine
with two cores or more. It fetches part of MEFB and the weights. The page needs Playwright and
Chromium.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

os.environ["OMP_NUM_THREADS"] = "1"  # Before torch and NumPy load.
sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))

import numpy as np
import psutil
from PIL import Image

import fusekit
from bench import report, report_missing
from fusekit.errors import DownloadError
from fusekit.fusion.apply import apply_fuser
from fusekit.fusion.loading import load_sources
from fusekit.harness.plan import make_plan
from fusekit.plugin_host.registry import installed

Row = tuple[str, str, str]

DATASET = "mefb"


class Usage(NamedTuple):
    """A command's wall time, its CPU time with its workers', and the peak memory of each."""

    seconds: float
    cpu_seconds: float
    main_megabytes: float
    worker_megabytes: float


def measure(*words: object) -> Usage:
    before, peaks = os.times(), {}
    with tempfile.TemporaryFile("w+") as log:
        main = psutil.Popen([sys.executable, *map(str, words)], stdout=log, stderr=log)
        while main.poll() is None:
            with suppress(psutil.Error):
                for process in (main, *main.children()):
                    peaks[process] = max(peaks.get(process, 0), process.memory_info().rss / 1e6)
                main.wait(0.1)
        log.seek(0)
        if main.wait():
            sys.exit(log.read())
    *_, user, system, seconds = np.subtract(os.times(), before)
    return Usage(seconds, user + system, peaks.pop(main), max(peaks.values(), default=0))


def run(out: Path, *words: object) -> Usage:
    return measure("-m", "fusekit", "run", "--out", out, *words)


def bare_loop(limit: int) -> None:
    """Read, fuse and score as ``--method all`` does, in one process that saves nothing."""
    plan = make_plan("all", DATASET, limit=limit)
    for scene in plan.scenes:
        images = load_sources(scene.sources).images
        sources = [fusekit.Picture(image, "source") for image in images]
        for fuser in plan.fusers.values():
            fused = fusekit.Picture(apply_fuser(fuser, images).image, "fused")
            for metric in plan.metrics:
                metric.score(fused, sources)


def overhead(folder: Path, count: int = 16) -> Iterator[Row]:
    claims = [
        f"{claim}, {count} scenes"
        for claim in ("a run against the bare loop", "two workers against one")
    ]
    try:
        installed().datasets[DATASET].scenes(count)
    except DownloadError:
        for claim in claims:
            report_missing(claim, "a network or FUSEKIT_MIRROR")
        return
    measure(__file__, "--bare", 1)  # Fetches the weights and compiles the kernels.
    bare = measure(__file__, "--bare", count)
    words = "--method", "all", "--dataset", DATASET, "--limit", count, "--workers"
    one, two = (run(folder / str(workers), *words, workers) for workers in (1, 2))
    report(claims[0], one.seconds, bare.seconds)
    report(claims[1], two.seconds, one.seconds)
    for clock, field in (("wall", "seconds"), ("CPU", "cpu_seconds")):
        ours, least = getattr(one, field), getattr(bare, field)
        figure = f"{1 - least / ours:.1%} ({ours:.1f} s; the bare loop takes {least:.1f} s)"
        yield f"Overhead of `--method all`, {clock} time", "under 10%", figure
    figure = f"{one.seconds / two.seconds:.2f}× ({one.seconds:.1f} s, {two.seconds:.1f} s)"
    yield "Two workers against one, wall time", "at least 1.7×", figure
    yield "CPU time of the run with two workers", "", f"{two.cpu_seconds:.1f} s"


def short_run(folder: Path) -> Iterator[Row]:
    """Do as `overhead`, quickly enough for the gate. The targets are for the longer run."""
    for what, _, figure in overhead(folder, 6):
        yield f"{what}, 6 scenes", "", figure


def scenes(folder: Path) -> Iterator[Row]:
    usages = {}
    for count in (1_000, 10_000):
        data = save_scenes(folder / f"scenes{count}", count, side=32)
        words = "--method", "mean", "--metric", "sd", "--task", "exposure", "--workers", 2
        usages[count] = run(folder / f"run{count}", "--dataset", data, *words)
    for what, target, text in (
        ("Wall time", "linear", "{0.seconds:.1f} s"),
        ("CPU time", "linear", "{0.cpu_seconds:.1f} s"),
        ("A worker's peak memory", "flat", "{0.worker_megabytes:.0f} MB"),
        ("The main process's peak memory", "flat", "{0.main_megabytes:.0f} MB"),
    ):
        figure = ", ".join(map(text.format, usages.values()))
        yield f"{what} for 1,000 and 10,000 scenes of 32×32", target, figure


def page(folder: Path) -> Iterator[Row]:
    from browser import chromium
    from fusekit.report.export import export

    methods = {f"method {n}": lambda stack, n=n: stack.mean(0) ** (1 + n / 50) for n in range(30)}
    data = save_scenes(folder / "scenes", 100, side=48)
    results = fusekit.run(methods, data, task="exposure", out=folder / "run")
    started = time.perf_counter()
    export(results, folder / "run")
    writing = time.perf_counter() - started
    times = []
    with chromium() as browser:
        for _ in range(5):
            tab, started = browser.new_page(), time.perf_counter()
            tab.goto((folder / "run" / "report.html").as_uri())
            tab.wait_for_selector("#by-scene svg")
            tab.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            times.append(time.perf_counter() - started)
            tab.close()
    yield "Opening the page of 30 methods on 100 scenes", "under 2 s", f"{max(times):.2f} s"
    yield "Writing that page and the CSV files", "", f"{writing:.2f} s"


def save_scenes(folder: Path, count: int, side: int) -> Path:
    folder.mkdir()
    random = np.random.default_rng(0)
    for scene in range(count):
        bright = random.integers(256, size=(side, side), dtype=np.uint8)
        Image.fromarray(bright // 3).save(folder / f"scene{scene}_A.png")
        Image.fromarray(bright).save(folder / f"scene{scene}_B.png")
    return folder


def main() -> None:
    parts = {part.__name__: part for part in (overhead, short_run, scenes, page)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=["overhead", "scenes", "page"], help=", ".join(parts)
    )
    parser.add_argument("--bare", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"There is no part {min(unknown)}.")
    if arguments.bare:
        bare_loop(arguments.bare)
        return
    print("| measure | target | measured |\n| --- | --- | --- |")
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            for row in parts[name](Path(folder)):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
