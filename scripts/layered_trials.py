"""Measure the PSNR of `layered` on simulated scenes, beside the baselines and two other programs.

    python scripts/layered_trials.py pairs     # two layers, by the strength of the noise
    python scripts/layered_trials.py stacks    # nine frames; focusweave and openfocus from the PATH

The photographs come from scikit-image, and `layered` was trained on none of them.
"""

import argparse
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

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
PHOTOS = ["astronaut", "chelsea", "coffee", "rocket", "immunohistochemistry"]
PHOTOS += ["camera", "brick", "grass", "gravel"]
BASELINES = ["mmfnet", "mst_sr", "laplacian", "gfdf", "gff", "cnn", "dsift", "ifcnn_max"]
OPENFOCUS_METHODS = ["stackmffv3", "guided_filter", "gfgfgf", "dtcwt", "openfocus_a", "openfocus_c"]

Scene = tuple[Sequence[Image], Image]
Method = Callable[[Sequence[Image]], Image]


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


def print_table(columns: dict[str, list[Scene]], methods: dict[str, Method]) -> None:
    print("| method |", *(f"{title} |" for title in columns), "\n| --- |", "--: | " * len(columns))
    for name, method in methods.items():
        means = (
            np.mean([cv2.PSNR(method(frames), truth) for frames, truth in scenes])
            for scenes in columns.values()
        )
        print(f"| {name} |", *(f"{mean:.1f} |" for mean in means), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=["pairs", "stacks"])
    parser.add_argument("--method", action="append", help="instead of the usual ones")
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()
    names = arguments.method or ["layered", *BASELINES]
    methods: dict[str, Method] = {name: partial(fusekit.fuse, method=name) for name in names}

    def scenes(make: Callable[[Generator], Scene], count: int) -> list[Scene]:
        return [make(np.random.default_rng([arguments.seed, n])) for n in range(count)]

    if arguments.part == "pairs":
        levels = 0, 1, 2, 4
        columns = {f"σ = {n}": scenes(partial(two_layers, noise=n / 255), 20) for n in levels}
    else:
        columns = {"layers": scenes(nine_layers, 4), "surface": scenes(curved_surface, 4)}
        methods |= {} if arguments.method else dict(programs())
    print_table(columns, methods)


if __name__ == "__main__":
    main()
