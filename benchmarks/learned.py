"""Time each learned baseline beside its plain eager float32 form, and print a Markdown table.

Run it as ``python benchmarks/learned.py [METHOD]...``. It fetches the authors' weights. Times are
CPU seconds on one thread for a whole fusion of a colour pair: the least of several turns, in
which the two forms alternate. ``tests/support/plain_forms.py`` says how to add a plain form.
"""

import argparse
import os
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"  # Before torch and NumPy load.
sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))

import cv2
import numpy as np
import skimage.data

import cases
import fusekit
from bench import least_times, report
from fusekit.image.arrays import Image
from fusekit.plugin_host.methods import in_setting, make_fuser
from fusekit_learned.plugin import register_methods
from plain_forms import plain_form

METHODS = {method.name: method for method in register_methods()}
PAIRS = {"exposure": cases.exposure_pair, "focus": cases.focus_pair}
# The slowest plain forms must be beaten by this much, and the others matched.
LEAST_GAINS = {"mccsr": 3, "refusion": 3}


def measure(name: str, scene: Image, turns: int) -> tuple[float, float, Image]:
    """Return the plain form's time, ours, and the difference between the results."""
    cv2.setNumThreads(1)
    task = METHODS[name].tasks[0]
    sources, _ = PAIRS[task](scene)
    results: dict[str, Image] = {}
    fuser = in_setting(make_fuser(name), task=task, device="cpu")
    forms = [
        lambda: results.update(plain=plain_form(name, task)(np.stack(sources))),
        lambda: results.update(ours=fusekit.fuse(sources, fuser, task)),
    ]
    times = least_times(forms, turns, time.process_time)
    return *times, cv2.absdiff(results["plain"], results["ours"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(METHODS), metavar="METHOD")
    parser.add_argument("--size", type=int, nargs=2, default=(768, 512), metavar=("W", "H"))
    parser.add_argument("--turns", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.methods) - set(METHODS):
        parser.error(f"There is no {min(unknown)}. The methods are {', '.join(METHODS)}.")

    scene = cv2.resize(skimage.data.coffee(), arguments.size, interpolation=cv2.INTER_CUBIC)
    print("| method | plain, s | fusekit, s | speed-up | values more than 1 level apart |")
    print("| --- | ---: | ---: | ---: | ---: |")
    gains = []
    for name in arguments.methods:
        # A new process each: memory that another method freed can halve a plain form's time.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            plain, ours, difference = process.submit(measure, name, scene, arguments.turns).result()
        report(f"{name} against its plain form", ours, plain, LEAST_GAINS.get(name, 1))
        gains.append(plain / ours)
        apart = np.mean(difference > 1)
        print(
            f"| `{name}` | {plain:.3f} | {ours:.3f} | {gains[-1]:.2f} | {apart:.3%} |", flush=True
        )
    print(f"| geometric mean | | | {statistics.geometric_mean(gains):.2f} | |")


if __name__ == "__main__":
    main()
