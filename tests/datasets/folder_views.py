"""Simulated sources for the tests of folders: many views, each seen in several ways."""

from functools import cache

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage import data

SIDE = 96


@cache
def _photos():
    photos = (data.astronaut(), data.coffee(), data.chelsea(), data.immunohistochemistry())
    return [photo.mean(axis=2) / 255 for photo in photos] + [data.coins() / 255]


def view(number, shift=0):
    """Return one of 20 unrelated pictures. `shift` pans the camera."""
    photo = _photos()[number % 5]
    top, left = 60 + 100 * (number // 5 % 2), 100 + 110 * (number // 10 % 2) + shift
    return photo[top : top + SIDE, left : left + SIDE]


def source(picture, index, count=2, task="exposure"):
    if task == "exposure":
        return (picture * np.geomspace(0.15, 2, count)[index]).clip(0, 1)
    if task == "infrared":  # The same edges, in unrelated tones.
        return picture if index else gaussian_filter(0.5 + 0.4 * np.cos(7 * picture), 0.8)
    is_sharp = np.arange(SIDE) * count // SIDE == index
    return np.where(is_sharp, picture, gaussian_filter(picture, 2))


def write(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.round(picture * 255).astype(np.uint8)).save(path, compress_level=0)
    return path


def lay_out(folder, listing, task="exposure", picture=view):
    """Write scenes that ";" separates. After a scene's sources, "|" starts its truths."""
    for number, scene in enumerate(listing.split(";")):
        sources, _, truths = (part.split() for part in scene.partition("|"))
        for index, name in enumerate(sources):
            write(folder / name, source(picture(number), index, max(2, len(sources)), task))
        for name in truths:
            write(folder / name, picture(number))
    return folder


def described(dataset):
    """Return a data set's scenes, each in the form that `lay_out` takes."""

    def shown(files):
        return " ".join(file.relative_to(dataset.folder).as_posix() for file in files)

    return {
        scene.name: shown(scene.sources) + (f" | {shown([scene.truth])}" if scene.truth else "")
        for scene in dataset.scenes()
    }
