"""Stacks of any size, with new pixels on every call."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fusekit import Image
from fusekit.image.io.writing import write_image

_seeds = count()


class Point(NamedTuple):
    """The size of an input."""

    megapixels: float = 0.1
    frames: int = 2
    scenes: int = 1

    def __str__(self) -> str:
        if self.scenes > 1:
            return f"{self.scenes:,} scenes"
        return f"{self.frames} × {self.megapixels:g} MP"


def photograph(megapixels: float) -> Image:
    """Tile a photograph, which keeps its fine detail, and add noise so that no tiles are equal."""
    from skimage import data

    random, unit = np.random.default_rng(next(_seeds)), round((megapixels * 1e6 / 6) ** 0.5)
    height, width = 2 * unit, 3 * unit
    tile = data.chelsea()[random.integers(50) :, random.integers(50) :]
    tile = tile[:height, :width]
    image = np.pad(tile, [(0, height - len(tile)), (0, width - tile.shape[1]), (0, 0)], "symmetric")
    image += random.integers(4, size=image.shape, dtype=np.uint8)
    return image


def frames_of(task: str, point: Point) -> Iterator[Image]:
    shoot = _bracket if task == "exposure" else _focus_stack
    return shoot(photograph(point.megapixels), point.frames)


def _bracket(image: Image, frames: int) -> Iterator[Image]:
    import cv2

    return (cv2.convertScaleAbs(image, alpha=2 ** (ev / 2.2)) for ev in np.linspace(-2, 2, frames))


def _focus_stack(image: Image, frames: int) -> Iterator[Image]:
    """Each frame is sharp between two contour lines of a smooth landscape."""
    import cv2

    hills = np.random.default_rng(next(_seeds)).permutation(24).reshape(4, 6) * frames / 24
    depth = cv2.resize(hills.astype(np.float32), image.shape[1::-1]).astype(np.uint8)
    blurred = cv2.blur(image, (7, 7))
    masks = ((depth == index).view(np.uint8) for index in range(frames))
    return (cv2.copyTo(image, mask, blurred.copy()) for mask in masks)


def saved(folder: Path, task: str, point: Point) -> Path:
    """Write each scene as a subfolder of JPEG files, and return the first."""
    for scene in range(point.scenes):
        for number, frame in enumerate(frames_of(task, point)):
            write_image(folder / f"scene{scene}" / f"{number}.jpg", frame)
    return folder / "scene0"
