"""A demo set whose "infrared" images are drawn, from the photographs inside scikit-image."""

import numpy as np
import scipy

from fusekit.dataset import Dataset, Scene
from fusekit.image.arrays import Image, convert
from fusekit.image.color import luma
from fusekit.simulate import bracket, random_matte
from fusekit.typing import Floats
from fusekit_datasets.demo import photograph

_NOISE = 0.006
_SMOKE_LEVEL = 0.6


class InfraredDemo(Dataset):
    """Something warm in each photograph, which darkness or smoke hides from the visible image.

    No thermal camera took these, so they are for trying things out, and not for judging a method.
    """

    name = "demo_infrared"
    title = "Infrared demo"
    task = "infrared"
    summary = "4 simulated pairs, whose infrared is drawn and not measured. Needs no download."

    def scenes(self, limit: int | None = None) -> list[Scene]:
        settings = [  # The photograph, what is warm in it, its dimming in stops, and its smoke.
            ("astronaut", _face, 0, 0.92),
            ("camera", _man, 3, 0),
            ("coffee", _drink, 2.5, 0),
            ("rocket", _horse, 0.5, 0),
        ]
        scenes = []
        for seed, (name, warmth, stops, smoke) in enumerate(settings[:limit]):
            photo = photograph(name)
            gray = luma(photo)
            (visible,) = bracket(_smoky(photo, smoke), [-stops], noise=_NOISE, seed=seed)
            scenes.append(Scene(name, [_thermal(gray, warmth(gray), seed), visible]))
        return scenes


def _thermal(gray: Floats, warmth: Floats, seed: int) -> Image:
    """Show the scene faintly and the warmth brightly, with a thermal camera's blur and stripes."""
    random = np.random.default_rng(seed)
    edges = scipy.ndimage.gaussian_gradient_magnitude(gray, 1.5)
    heat = 0.15 + 0.15 * gray + 0.6 * warmth + edges * (1 - 3 * warmth)
    noise = random.normal(0, _NOISE, gray.shape) + random.normal(0, _NOISE / 2, gray.shape[1])
    return convert((scipy.ndimage.gaussian_filter(heat, 1.2) + noise).clip(0, 1), np.uint8)


def _smoky(photo: Image, density: float) -> Image:
    cloud = scipy.ndimage.gaussian_filter(random_matte(photo.shape[:2], 0.7, seed=2), 30)
    levels = convert(np.atleast_3d(photo), np.float32)
    levels += density * cloud[..., None] * (_SMOKE_LEVEL - levels)
    return convert(levels, np.uint8).reshape(photo.shape)


def _face(gray: Floats) -> Floats:
    return _oval(gray, centre=(112, 164), radii=(62, 43)) * (0.4 + 0.7 * gray)


def _drink(gray: Floats) -> Floats:
    cup = _oval(gray, centre=(110, 190), radii=(125, 115))
    return 0.65 * _oval(gray, centre=(124, 187), radii=(50, 81)) + 0.35 * cup


def _man(gray: Floats) -> Floats:
    coat = scipy.ndimage.binary_opening(gray < 0.27, iterations=3)
    head = _oval(gray, centre=(76, 152), radii=(62, 46)) * (gray < 0.72)
    return np.maximum(0.6 * coat, head) * (0.9 + 0.4 * gray)


def _horse(gray: Floats) -> Floats:
    from skimage import data, transform

    warmth = np.zeros_like(gray)
    warmth[-82:, 85:185] = transform.resize(1.0 - data.horse(), (82, 100))
    return warmth


def _oval(gray: Floats, centre: tuple[int, int], radii: tuple[int, int]) -> Floats:
    """Return an ellipse with a soft edge."""
    rows, columns = np.indices(gray.shape)
    distance = np.hypot((rows - centre[0]) / radii[0], (columns - centre[1]) / radii[1])
    return ((1.05 - distance) * 10).clip(0, 1)
