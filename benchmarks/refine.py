"""Measure `refine` beside `fmmef` and `mertens`.

python benchmarks/refine.py                       # quality and speed
python benchmarks/refine.py quality               # fetches MEFB and the Waterloo brackets
python benchmarks/refine.py speed --one-thread    # CPU time: steadier on a busy machine
python benchmarks/refine.py --brackets FOLDER...  # each holds the aligned frames of one bracket
"""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from skimage.color import rgb2lab

import fusekit
from bench import Clock, least_times, report, start_clock
from classic import Job, make_stack
from fusekit.image.color import luma
from fusekit.image.reading import read_image
from fusekit_metrics import mef_ssim

METHODS = "refine", "fmmef", "mertens"
METRICS = "mef_ssim", "qabf", "viff"


def quality() -> None:
    """Print the means, and fail if the lead over `fmmef` on MEFB is lost."""
    for dataset in ("waterloo", "mefb"):
        results = fusekit.run(METHODS, dataset, metrics=METRICS)
        print(results, end="\n\n", flush=True)
    ours, theirs = results.summary["refine"], results.summary["fmmef"]
    if 1 - ours["mef_ssim"] > 0.5 * (1 - theirs["mef_ssim"]):
        raise SystemExit("On MEFB, 1 - mef_ssim is more than half of fmmef's.")
    if ours["qabf"] < theirs["qabf"] or ours["viff"] < 0.97 * theirs["viff"]:
        raise SystemExit("On MEFB, qabf is below fmmef's, or viff is more than 3% below.")


def speed(clock: Clock) -> None:
    stack = make_stack(Job("refine", "exposure", frames=3, size=(6000, 4000)))
    opencv = partial(cv2.createMergeMertens(1, 1, 1).process, stack)
    ours, peer = least_times([partial(fusekit.fuse, stack, "refine"), opencv], 2, clock)
    report("refine against OpenCV, 3 × 24 MP", ours, peer, target=2)
    print(f"3 × 24 MP: {ours:.2f} s, against {peer:.2f} s for OpenCV's Mertens.")


def look(frames: Sequence[fusekit.Image], method: str) -> tuple[float, float, float]:
    """Return the level of the shadows, the mean CIELAB chroma, and 1 - MEF-SSIM."""
    fused = fusekit.fuse(frames, method)
    shadows = np.percentile(cv2.GaussianBlur(luma(fused), None, 2), 25)
    chroma = np.linalg.norm(rgb2lab(fused)[..., 1:], axis=-1).mean()
    return shadows, chroma, 1 - mef_ssim(fused, frames)


def brackets(folders: Sequence[Path]) -> None:
    print("As shares of mertens': shadows, chroma, 1 - mef_ssim")
    shares = []
    for folder in folders:
        frames = [read_image(path) for path in sorted(folder.iterdir())]
        shares.append(np.divide(look(frames, "refine"), look(frames, "mertens")))
        print(shares[-1].round(2), folder.name, flush=True)
    print(np.mean(shares, axis=0).round(2), "mean")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help="quality, speed")
    parser.add_argument("--brackets", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--one-thread", action="store_true")
    arguments = parser.parse_args()
    parts = {"quality": quality, "speed": partial(speed, start_clock(arguments.one_thread))}
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"There is no part {min(unknown)}.")
    if arguments.brackets:
        brackets(arguments.brackets)
    for name in arguments.parts or (() if arguments.brackets else parts):
        parts[name]()


if __name__ == "__main__":
    main()
