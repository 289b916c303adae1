"""Choose the scenes that a figure shows, and the region of each that it magnifies."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy

from fusekit.errors import InputError
from fusekit.image.arrays import Image, convert, size_text
from fusekit.image.color import luma
from fusekit.image.reading import read_image
from fusekit.report.datasets import dataset_titles
from fusekit.results.merge import pick
from fusekit.results.results import Results

Square = tuple[int, int, int]
"""Left, top and side, in pixels."""

INSET_ASPECT = 2
_MAGNIFICATION = 4


class Box(NamedTuple):
    """The region that is magnified, in pixels from the top left corner."""

    left: int
    top: int
    width: int
    height: int

    def cut(self, image: Image) -> Image:
        return image[self.top : self.top + self.height, self.left : self.left + self.width]


class ShownScene(NamedTuple):
    """A scene of a run, with the printed name of its data set and any square to magnify."""

    run: Results
    dataset: str
    name: str
    square: Square | None = None

    def __str__(self) -> str:
        return f"“{self.name}” of {self.dataset}"

    def results(self, order: Sequence[str]) -> dict[str, Image | None]:
        """Read each method's picture, by its label. One that the run folder lacks is None."""
        paths = {
            each: self.run.picture(each, self.name) for each in order if each in self.run.methods
        }
        pictures = {
            each: read(path) if path and path.exists() else None for each, path in paths.items()
        }
        if all(picture is None for picture in pictures.values()):
            raise InputError(
                f"The run folder holds no fused image of {self.name} to draw. "
                "Choose another --scene, or leave the figure out with --format."
            )
        return pictures


def choose_scenes(
    runs: Sequence[Results], names: Sequence[str] = (), squares: Sequence[Square] = ()
) -> list[ShownScene]:
    """Return the named scenes, or that of each data set on which the methods differ most.

    A name stands for that scene of every data set, and ``DATASET/NAME`` for one.
    """
    datasets = list(zip(runs, dataset_titles(runs), strict=True))
    known: dict[str, list[ShownScene]] = {}
    for run, title in datasets:
        for scene in run.scenes:
            known.setdefault(scene, []).append(ShownScene(run, title, scene))
    qualified = {
        f"{each.run.facts['dataset']}/{name}": [each] for name in known for each in known[name]
    }
    pick(known, [name for name in names if name not in qualified], "scene")
    scenes = [each for name in names for each in known.get(name) or qualified[name]]
    scenes = scenes or [ShownScene(run, title, _most_disputed(run)) for run, title in datasets]
    if len(squares) not in (0, 1, len(scenes)):
        raise InputError(
            f"There are {len(squares)} insets for {len(scenes)} scene(s). "
            "Give one --inset for all scenes, or one for each."
        )
    return [
        scene._replace(square=squares[index % len(squares)]) if squares else scene
        for index, scene in enumerate(scenes)
    ]


def read(path: Path) -> Image:
    return convert(read_image(path), np.uint8)


def inset_box(scene: ShownScene, images: Sequence[Image]) -> Box:
    """Widen the scene's square to an inset's shape, or else find where `images` differ most."""
    height, width = images[0].shape[:2]
    if scene.square is None:
        side = max(min(width // (INSET_ASPECT * _MAGNIFICATION), height // 2), 1)
        return _most_disputed_box(images, min(INSET_ASPECT * side, width), side)
    left, top, side = scene.square
    if min(left, top) < 0 or left + side > width or top + side > height:
        raise InputError(
            f"The inset reaches outside {scene.name}, which is {size_text(images[0])}."
        )
    across = min(INSET_ASPECT * side, width)
    return Box(min(max(left - (across - side) // 2, 0), width - across), top, across, side)


def _most_disputed(results: Results) -> str:
    """Return the scene with the widest range of scores, among those with the most pictures."""
    numbers = np.ma.masked_invalid(results.scores.numbers)
    ranges = numbers.ptp(axis=0)
    spreads = (ranges / ranges.mean(axis=0)).mean(axis=1).filled(0)
    pictures = [
        sum(bool(results.picture(method, scene)) for method in results.methods)
        for scene in results.scenes
    ]
    return max(zip(pictures, spreads, results.scenes, strict=True), key=lambda each: each[:2])[2]


def _most_disputed_box(images: Sequence[Image], width: int, height: int) -> Box:
    """Find where the images' detail differs most. A mere change of tone needs no magnifying."""
    total, squares = np.zeros((2, *images[0].shape[:2]), np.float32)
    for plane in map(luma, images):
        detail = plane - scipy.ndimage.uniform_filter(plane, 9)
        total += detail
        squares += detail**2
    variance = squares - total**2 / len(images)
    windows = scipy.ndimage.uniform_filter(
        variance, (height, width), origin=(-(height // 2), -(width // 2))
    )
    inside = windows[: windows.shape[0] - height + 1, : windows.shape[1] - width + 1]
    top, left = np.unravel_index(inside.argmax(), inside.shape)
    return Box(int(left), int(top), width, height)
