"""Measure `refine` against its targets. The exit status is 1 if one is missed.

python benchmarks/refine.py                      # both parts
python benchmarks/refine.py quality              # fetches MEFB and the Waterloo brackets
python benchmarks/refine.py speed --one-thread   # CPU time: steadier on a busy machine
"""

import argparse
from collections.abc import Iterator
from functools import partial

import cv2

import fusekit
from bench import Clock, least_times, report, start_clock
from classic import Job, make_stack
from fusekit.errors import DownloadError

METHODS = "refine", "fmmef", "mertens"
METRICS = "mef_ssim", "qabf", "viff"
MOST_OF_OPENCV = 3

Finding = tuple[str, bool]


def mean_scores(dataset: str) -> list[dict[str, float]]:
    results = fusekit.run(METHODS, dataset, metrics=METRICS)
    print(results, end="\n\n", flush=True)
    return [results.summary[method] for method in METHODS]


def quality() -> Iterator[Finding]:
    try:
        (ours, fmmef, _), waterloo = mean_scores("mefb"), mean_scores("waterloo")
    except DownloadError as error:
        print(f"Quality was not measured. {error}")
        return
    loss = (1 - ours["mef_ssim"]) / (1 - fmmef["mef_ssim"])
    yield f"MEFB: 1 - mef_ssim is {loss:.2f} of fmmef's, and may be 0.5", loss <= 0.5
    gain = ours["qabf"] - fmmef["qabf"]
    yield f"MEFB: qabf is {gain:+.4f} from fmmef's, and may not be lower", gain >= 0
    change = ours["viff"] / fmmef["viff"] - 1
    yield f"MEFB: viff is {change:+.2%} from fmmef's, and may be 1% off", abs(change) <= 0.01
    first, *others = (scores["mef_ssim"] for scores in waterloo)
    yield f"Waterloo: mef_ssim is {first:.4f}, and must beat {max(others):.4f}", first > max(others)


def speed(clock: Clock) -> Iterator[Finding]:
    stack = make_stack(Job("refine", "exposure", frames=3, size=(6000, 4000)))
    opencv = partial(cv2.createMergeMertens(1, 1, 1).process, stack)
    ours, peer = least_times([partial(fusekit.fuse, stack, "refine"), opencv], 2, clock)
    report("refine against OpenCV, 3 × 24 MP", ours, peer, target=1 / MOST_OF_OPENCV)
    times = f"{ours:.2f} s against {peer:.2f} s for OpenCV's Mertens"
    claim = f"3 × 24 MP: {times}. That is {ours / peer:.2f} of it, and may be {MOST_OF_OPENCV}"
    yield claim, ours <= MOST_OF_OPENCV * peer


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help="quality, speed")
    parser.add_argument("--one-thread", action="store_true")
    arguments = parser.parse_args()
    clock = start_clock(arguments.one_thread)
    parts = {"quality": quality, "speed": partial(speed, clock)}
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"There is no part {min(unknown)}.")
    findings = [finding for name in arguments.parts or parts for finding in parts[name]()]
    for claim, is_met in findings:
        print(f"{claim}: {'met' if is_met else 'MISSED'}.")
    return 0 if findings and all(is_met for _, is_met in findings) else 1


if __name__ == "__main__":
    raise SystemExit(main())
