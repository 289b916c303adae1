"""Measure the metrics' speed, compile time and memory, each beside its target.

    python benchmarks/metrics.py [speed] [alone] [scaling] [compile] [memory]

With no argument, all five run. Times are CPU time on one core, and each is the best of several
rounds. A unit is one call of scikit-image's Gaussian SSIM, timed in the same rounds.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import multiprocessing
import resource
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray
from skimage import data
from skimage.metrics import structural_similarity

import bench
from fusekit.metric import as_pictures
from fusekit.picture import Color, Picture
from fusekit_metrics import METRICS

Scene = tuple[NDArray[np.uint8], list[NDArray[np.uint8]]]
Row = tuple[str, str, str]

COMMON = ["en", "sf", "ag", "mi", "psnr", "qabf", "viff", "ssim"]
EXPOSURE = ["mef_ssim", "qabf", "viff", "nmi", "cc", "sd"]
FOCUS = ["qabf", "qy", "qcb", "nmi", "qsf", "ag"]
MEFB = [
    *("ce", "en", "fmi", "nmi", "psnr_mefb", "ncie", "te_mefb", "ag_mefb", "ei", "qabf"),
    *("qp", "sd", "sf", "qc_mefb", "qw_mefb", "qy", "mef_ssim", "qcb", "qcv", "viff"),
]
FOURIER = ["qp", "qcb", "qcv"]
SMALL, MEGAPIXELS_16, MEGAPIXELS_24 = (341, 512), (3264, 4896), (4000, 6000)


def scene(shape: tuple[int, int], seed: int = 0, *, rgb: bool = False) -> Scene:
    """Return the mean of two exposures of a photograph, and the two, with fresh sensor noise."""
    photo = data.astronaut() if rgb else data.astronaut()[..., 1]
    photo = photo[np.arange(shape[0]) % 512][:, np.arange(shape[1]) % 512].astype(
        np.uint16, order="C"
    )
    photo += np.random.default_rng(seed).integers(0, 4, photo.shape, np.uint16)
    dark, bright = (photo // 2) ** 2 // 100, (2 * photo + 10).clip(max=255)
    return ((dark + bright) // 2).astype(np.uint8), [dark.astype(np.uint8), bright.astype(np.uint8)]


def seconds(function: Callable[..., object], *arguments: Any) -> float:
    return bench.seconds(partial(function, *arguments), time.process_time)


def score(
    names: Sequence[str], fused: Picture, sources: Sequence[Picture], color: Color = "channels"
) -> None:
    for name in names:
        metric = METRICS[name]
        metric.score(fused, sources[:1] if metric.sources == "truth" else sources, color)


def score_afresh(names: Sequence[str], arrays: Scene) -> None:
    score(names, *as_pictures(*arrays))


def peer(arrays: Scene) -> None:
    structural_similarity(
        *arrays[1], gaussian_weights=True, sigma=1.5, use_sample_covariance=False, data_range=255
    )


def in_new_process(function: Callable[..., float], *arguments: Any) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def speed() -> Iterator[Row]:
    groups = {
        f"`{' '.join(COMMON)}`": (COMMON, False, "1 unit", ""),
        "MEFB's 20": (MEFB, False, "20 units", "8 units"),
        "default exposure suite, RGB": (EXPOSURE, True, "", ""),
        "default focus suite, RGB": (FOCUS, True, "", ""),
    }
    for label, (names, rgb, *targets) in groups.items():
        times = defaultdict(list)
        for seed in range(12):
            times["unit"].append(seconds(peer, scene(SMALL, seed)))
            fused, sources = as_pictures(*scene(SMALL, seed, rgb=rgb))
            times[label].append(seconds(score, names, fused, sources))
            other = Picture(scene(SMALL, seed + 100, rgb=rgb)[0], "another method")
            times["- each further method"].append(seconds(score, names, other, sources))
        unit = min(times.pop("unit"))
        for (row, taken), target in zip(times.items(), targets, strict=True):
            name = label if row == label else f"{label} {row}"
            bench.report(f"{name}, against one SSIM", min(taken), unit)
            units = f"{min(taken) / unit:.2f} units of {unit * 1e3:.1f} ms"
            yield row, f"{min(taken) * 1e3:.1f} ms, {units}", target


def alone() -> Iterator[Row]:
    arrays = scene(SMALL)
    unit = min(seconds(peer, arrays) for _ in range(12))
    for name in ("niqe", "vif", "mef_ssim_d", "fmi_wavelet", "qp"):
        taken = min(seconds(score_afresh, [name], arrays) for _ in range(12))
        yield f"`{name}`", f"{taken * 1e3:.1f} ms, {taken / unit:.2f} units", ""


def scaling() -> Iterator[Row]:
    small, large = scene(SMALL), scene(MEGAPIXELS_16)

    def slowdown(name: str) -> float:
        base = min(seconds(score_afresh, [name], small) for _ in range(8)) / small[0].size
        return min(seconds(score_afresh, [name], large) for _ in range(2)) / large[0].size / base

    ratios = {name: slowdown(name) for name in METRICS}
    for name in FOURIER:
        yield f"time per pixel at 16 MP, `{name}`", f"{ratios.pop(name):.2f}×", "3×"
    worst = max(ratios, key=ratios.__getitem__)
    yield "time per pixel at 16 MP, worst other metric", f"{ratios[worst]:.2f}× (`{worst}`)", "2×"


def first_call(names: Sequence[str]) -> float:
    with tempfile.TemporaryDirectory() as empty:
        os.environ["NUMBA_CACHE_DIR"] = empty  # Read when the first kernel imports numba.
        return seconds(score_afresh, names, scene((192, 192)))


def compile_time() -> Iterator[Row]:
    times = {name: in_new_process(first_call, [name]) for name in METRICS}
    worst = max(times, key=times.__getitem__)
    yield "first call after install, slowest metric", f"{times[worst]:.1f} s (`{worst}`)", "5 s"
    everything = in_new_process(first_call, list(METRICS))
    yield "first call after install, all metrics", f"{everything:.1f} s", "40 s"


def peak_gigabytes(names: Sequence[str], color: Color) -> float:
    score(names, *as_pictures(*scene(MEGAPIXELS_24, rgb=True)), color)
    bytes_per_count = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_count / 1e9


def memory() -> Iterator[Row]:
    cases = [("all metrics", list(METRICS), "channels")]
    cases += [("`qp`", ["qp"], color) for color in get_args(Color)]
    cases += [("`fmi_wavelet`", ["fmi_wavelet"], "side_by_side")]
    for label, names, color in cases:
        peak = in_new_process(peak_gigabytes, names, color)
        yield f"peak memory at 24 MP, {label}, `{color}`", f"{peak:.1f} GB", "4 GB"


if __name__ == "__main__":
    sections = {
        "speed": speed,
        "alone": alone,
        "scaling": scaling,
        "compile": compile_time,
        "memory": memory,
    }
    if not set(sys.argv[1:]) <= set(sections):
        sys.exit(__doc__)
    print("| what | measured | target |\n| --- | --- | --- |")
    for section in sys.argv[1:] or sections:
        for cells in sections[section]():
            print("|", " | ".join(cells), "|", flush=True)
