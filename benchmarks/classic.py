"""Time the classic methods side by side with OpenCV's Mertens, arrays in and out.

    python benchmarks/classic.py                # wall time on every core
    python benchmarks/classic.py --one-thread   # CPU time on one thread: steadier on a busy machine

Each method alternates with OpenCV on the same frames, after one untimed call of each, and the
least time counts. The exit status is 1 if a target is missed.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from skimage import data

import fusekit
from bench import least_times, report, start_clock
from fusekit.image.arrays import Image
from fusekit_classic import exposure, focus, general

FAST_METHODS = {"fmmef", "gff", "gfdf", "laplacian", "dwt", "mefaw"}
SECONDS_ALLOWED = {"mefopt": 3.0, "csr": 30.0}
SECONDS_PER_ROW = 2.0


class Job(NamedTuple):
    """A method on a stack, and its target: a multiple of OpenCV's time, or else seconds."""

    method: str
    task: str
    frames: int
    size: tuple[int, int]
    most_of_opencv: float | None = None

    def allowed(self, opencv: float) -> float:
        if self.most_of_opencv:
            return self.most_of_opencv * opencv
        return SECONDS_ALLOWED.get(self.method, 1.0)


def jobs() -> Iterator[Job]:
    for method in (*general.METHODS, *exposure.METHODS, *focus.METHODS):
        yield Job(
            method.name, method.tasks[-1], 2, (500, 500), 3 if method.name in FAST_METHODS else None
        )
    yield Job("mertens", "exposure", 2, (1000, 1000), 1 / 3)
    yield Job("mertens", "exposure", 3, (4896, 3272), 1 / 3)


def make_stack(job: Job) -> list[Image]:
    """Make a bracket, or a pair with one half blurred in each, from a photograph with grain."""
    scene = cv2.resize(data.astronaut(), job.size, interpolation=cv2.INTER_CUBIC)
    scene = cv2.add(scene, np.random.default_rng(0).integers(0, 5, scene.shape, np.uint8))
    if job.task == "exposure":
        return [cv2.convertScaleAbs(scene, alpha=gain) for gain in np.geomspace(0.4, 2, job.frames)]
    blurred, left = cv2.GaussianBlur(scene, (0, 0), 3), np.arange(job.size[0]) < job.size[0] // 2
    return [np.where(half[:, None], scene, blurred) for half in (left, ~left)]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("methods", nargs="*", help="default: all")
    parser.add_argument("--one-thread", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.methods) - {job.method for job in jobs()}:
        parser.error(f"There is no classic method {min(unknown)}.")
    clock = start_clock(arguments.one_thread)

    print("| method | frames | time, ms | OpenCV, ms | ratio | target, ms | met |")
    print("| --- | --- | ---: | ---: | ---: | ---: | --- |")
    all_met = True
    for job in jobs():
        if arguments.methods and job.method not in arguments.methods:
            continue
        stack = make_stack(job)
        peer = partial(cv2.createMergeMertens(1, 1, 1).process, stack)
        calls = [partial(fusekit.fuse, stack, job.method), peer]
        ours, theirs = least_times(calls, rounds=2, clock=clock, fill=SECONDS_PER_ROW)
        frames = f"{job.frames} × {np.prod(job.size) / 1e6:.2g} MP"
        report(f"{job.method} against OpenCV, {frames}", ours, theirs)
        allowed = job.allowed(theirs)
        all_met &= ours <= allowed
        print(
            f"| `{job.method}` | {frames} "
            f"| {ours * 1e3:.1f} | {theirs * 1e3:.1f} | {ours / theirs:.2f} "
            f"| {allowed * 1e3:.1f} | {'yes' if ours <= allowed else 'NO'} |",
            flush=True,
        )
    return 0 if all_met else 1


if __name__ == "__main__":
    raise SystemExit(main())
