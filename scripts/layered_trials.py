"""Measure `layered` on simulated scenes, beside the baselines and two other programs.

    python scripts/layered_trials.py pairs     # two layers, by the strength of the noise
    python scripts/layered_trials.py stacks    # nine frames; focusweave and openfocus from the PATH
    python scripts/layered_trials.py twigs     # on thin foregrounds alone, and over all
    python scripts/layered_trials.py flicker   # what a quarter of a stop either way costs
    python scripts/layered_trials.py beads     # the share of beads that keep their height

The photographs come from scikit-image, and `layered` was trained on none of them.
"""

import argparse
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
import skimage
from numpy.random import Generator

import fusekit
from fusekit.image.arrays import Image, convert
from fusekit.image.io.writing import write_image
from fusekit.image.reading import read_image
from fusekit.simulate import (
    Layer,
    blurred,
    focus_stack,
    point_spread,
    random_matte,
    to_light,
    to_srgb,
)

SIDE, FRAMES = 288, 9
HEADROOM = -0.3  # In stops, so that flicker clips little.
PHOTOS = ["astronaut", "chelsea", "coffee", "rocket", "immunohistochemistry"]
PHOTOS += ["camera", "brick", "grass", "gravel"]
BASELINES = [
    "mmfnet",
    "gacn",
    "stackmff",
    "mst_sr",
    "laplacian",
    "gfdf",
    "gff",
    "cnn",
    "dsift",
    "ifcnn_max",
]
OPENFOCUS_METHODS = ["stackmffv3", "guided_filter", "gfgfgf", "dtcwt", "openfocus_a", "openfocus_c"]

Made = TypeVar("Made")
Scene = tuple[Sequence[Image], Image]
Method = Callable[..., Image]


def photo(random: Generator) -> Image:
    image = getattr(skimage.data, random.choice(PHOTOS))()
    if image.ndim == 2:
        image = convert(image[..., None] / 255 * random.uniform(0.5, 1, 3), np.uint8)
    top, left = (random.integers(side - SIDE) for side in image.shape[:2])
    return image[top : top + SIDE, left : left + SIDE]


def matte(random: Generator, cover: float) -> Image:
    if random.random() < 0.5:
        return random_matte((SIDE, SIDE), cover, seed=random)
    canvas = np.zeros((SIDE, SIDE), np.uint8)
    while canvas.mean() < 0.7 * 255 * cover:
        corners = random.integers(SIDE, size=2) + random.integers(-70, 70, (6, 2))
        cv2.fillPoly(canvas, [cv2.convexHull(corners.astype(np.int32))], 255)
    return canvas


def two_layers(random: Generator, noise: float) -> Scene:
    front = Layer(photo(random), 0, matte(random, random.uniform(0.2, 0.5)))
    return focus_stack(
        [front, Layer(photo(random), random.uniform(3, 9))], noise=noise, seed=random
    )[:2]


def nine_layers(random: Generator) -> Scene:
    step = random.uniform(1, 2)
    layers = [Layer(photo(random), step * n, matte(random, 0.14)) for n in range(FRAMES - 1)]
    back = Layer(photo(random), step * (FRAMES - 1))
    return focus_stack([*layers, back], noise=0.004, seed=random)[:2]


def curved_surface(random: Generator) -> Scene:
    """One photograph whose depth varies smoothly, so that nothing is hidden."""
    truth, step = photo(random), random.uniform(1, 2)
    depth = cv2.resize(random.random((3, 3)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    depth = (FRAMES - 1) * (depth - depth.min()) / np.ptp(depth)
    radii = np.arange(0, step * FRAMES, 0.25)
    light = to_light(convert(truth, np.float32))
    blurs = np.stack([blurred(light, point_spread(radius, "disc")) for radius in radii])
    picks = (np.rint(step * abs(depth - n) / 0.25).astype(int) for n in range(FRAMES))
    frames = (to_srgb(np.take_along_axis(blurs, p[None, ..., None], axis=0)[0]) for p in picks)
    return [convert(f + random.normal(0, 0.004, f.shape), np.uint8) for f in frames], truth


def twigs(random: Generator) -> tuple[Sequence[Image], Image, Image]:
    """Three faintly marked bars, 5 to 25 pixels wide, and the pixels that they wholly cover."""
    canvas = np.zeros((3 * SIDE, 3 * SIDE), np.uint8)
    for _ in range(3):
        ends = random.uniform(0, 1, (2, 2))
        ends[:, random.integers(2)] = random.uniform(-0.1, 0.2), random.uniform(0.8, 1.1)
        width = round(3 * random.uniform(5, 25))
        cv2.polylines(canvas, [(3 * SIDE * ends).astype(np.int32)], False, 255, width)
    cover = cv2.resize(canvas, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    bark = convert(random.uniform(0.15, 0.8, 3) + 0.15 * (photo(random) / 255 - 0.5), np.uint8)
    depths, back = np.linspace(0, random.uniform(8, 25), 6), photo(random)
    nothing = [Layer(back, depth, 0 * cover) for depth in depths[1:-1]]  # Only to focus on.
    layers = [Layer(bark, 0, cover), *nothing, Layer(back, depths[-1])]
    return *focus_stack(layers, noise=0.004, seed=random)[:2], cover == 255


def beads(random: Generator, is_confocal: bool) -> tuple[Image, Image]:
    """Photon counts of 100 beads in 13 slices, and the beads' rows and columns."""
    places, depths = random.integers(6, SIDE - 6, (2, 100)), random.integers(13, size=100)
    light = np.full((13, SIDE, SIDE), 8.0)
    for depth in range(13):
        plane = np.zeros((SIDE, SIDE))
        plane[*places[:, depths == depth]] = random.uniform(2e3, 2e4, (depths == depth).sum())
        for index, away in enumerate(abs(np.arange(13) - depth)):
            spread, kept = (0.2, np.exp(-(away**2) / 3)) if is_confocal else (0.9, 1)
            light[index] += kept * cv2.GaussianBlur(plane, (0, 0), np.hypot(1.3, spread * away))
    return random.poisson(light).astype(np.uint16), places


def exposed(image: Image, stops: float | Image) -> Image:
    return convert(to_srgb(to_light(image / np.float32(255)) * 2**stops).clip(0, 1), np.uint8)


def program(command: str, frames: Sequence[Image]) -> Image:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "stack").mkdir()
        for number, frame in enumerate(frames):
            write_image(Path(folder, "stack", f"{number}.png"), frame)
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        return read_image(Path(folder, "out.png"))


def programs() -> Iterator[tuple[str, Method]]:
    commands = {"focusweave": "focusweave stack --no-align --keep-size --output out.png"} | {
        f"openfocus, {name}": f"openfocus -i stack -o out.png --cpu --no-exposure-match -m {name}"
        for name in OPENFOCUS_METHODS
    }
    for name, command in commands.items():
        if shutil.which(command.split()[0]):
            yield name, partial(program, command)
        else:
            print(f"{name} is not installed.")


def mean_psnr(scenes: Sequence[Scene], method: Method) -> float:
    return float(np.mean([cv2.PSNR(method(frames), truth) for frames, truth in scenes]))


def psnr_within(scenes: Sequence[tuple[Sequence[Image], Image, Image]], method: Method) -> float:
    return float(np.mean([cv2.PSNR(method(f)[mask], truth[mask]) for f, truth, mask in scenes]))


def flicker_loss(scenes: Sequence[Scene], balance: bool, method: Method) -> float:
    """The stops add up to 0, since no method can know the level of a light that never rests."""
    random, steady, flickering = np.random.default_rng(0), [], []
    for frames, truth in scenes:
        stops = random.uniform(-0.25, 0.25, (len(frames), 1)) + random.normal(
            0, 0.03, (len(frames), 3)
        )
        stops += HEADROOM - stops.mean(axis=0)
        steady.append(([exposed(frame, HEADROOM) for frame in frames], exposed(truth, HEADROOM)))
        flickering.append((list(map(exposed, frames, stops)), steady[-1][1]))
    return mean_psnr(steady, method) - mean_psnr(flickering, partial(method, balance=balance))


def percent_kept(stacks: Sequence[tuple[Image, Image]], method: Method) -> float:
    heights = [method(list(each))[*places] / each.max(axis=0)[*places] for each, places in stacks]
    return 100 * float(np.mean(np.array(heights) >= 0.8))


def print_table(columns: dict[str, Callable[[Method], float]], methods: dict[str, Method]) -> None:
    print("| method |", *(f"{title} |" for title in columns), "\n| --- |", "--: | " * len(columns))
    for name, method in methods.items():
        print(f"| {name} |", *(f"{score(method):.1f} |" for score in columns.values()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=["pairs", "stacks", "twigs", "flicker", "beads"])
    parser.add_argument("--method", action="append", help="instead of the usual ones")
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()
    names = arguments.method or ["layered", *BASELINES]
    methods: dict[str, Method] = {
        name: partial(fusekit.fuse, method=name, task="focus") for name in names
    }

    def scenes(make: Callable[[Generator], Made], count: int) -> list[Made]:
        return [make(np.random.default_rng([arguments.seed, n])) for n in range(count)]

    columns: dict[str, Callable[[Method], float]] = {}
    if arguments.part == "pairs":
        for level in 0, 1, 2, 4:
            pairs = scenes(partial(two_layers, noise=level / 255), 20)
            columns[f"σ = {level}"] = partial(mean_psnr, pairs)
    elif arguments.part == "stacks":
        columns["layers"] = partial(mean_psnr, scenes(nine_layers, 4))
        columns["surface"] = partial(mean_psnr, scenes(curved_surface, 4))
        methods |= {} if arguments.method else dict(programs())
    elif arguments.part == "twigs":
        stacks = scenes(twigs, 12)
        columns["on the twigs"] = partial(psnr_within, stacks)
        columns["over all"] = partial(mean_psnr, [stack[:2] for stack in stacks])
    elif arguments.part == "flicker":
        both = scenes(nine_layers, 4) + scenes(curved_surface, 4)
        columns["as they are"] = partial(flicker_loss, both, False)
        columns["balanced"] = partial(flicker_loss, both, True)
    else:
        for title, is_confocal in ("confocal", True), ("wide field", False):
            columns[title] = partial(
                percent_kept, scenes(partial(beads, is_confocal=is_confocal), 4)
            )
    print_table(columns, methods)


if __name__ == "__main__":
    main()
