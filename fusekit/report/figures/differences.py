"""Maps of how far each method's result lies from one picture of the scene."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from fusekit.errors import InputError
from fusekit.image.arrays import Image
from fusekit.report.figures.scenes import ShownScene, read
from fusekit.report.figures.sheet import Block, Panel, lay_out, shrunk
from fusekit.report.table import listed
from fusekit.results.records import abridged

_COLORS = "inferno"
_CLIPPED_SHARE = 0.005  # A few outliers must not darken every map.


def draw_differences(
    scenes: Sequence[ShownScene], order: Sequence[str], against: str = ""
) -> tuple[Figure, str]:
    """Return the maps, on one scale for each scene, and their caption.

    Parameters
    ----------
    against
        A method's label, a source's number or "truth". The default is the ground truth of a scene
        that has one, and else its first source.
    """
    figure = lay_out([_block(scene, order, against) for scene in scenes])
    caption = "The absolute difference of each result from the first picture, in gray levels of 255"
    return figure, f"{caption}, on {listed(list(map(str, scenes)))}."


def _block(scene: ShownScene, order: Sequence[str], against: str) -> Block:
    name, reference = _reference(scene, against)
    results = {label: image for label, image in scene.results(order).items() if label != against}
    count = 1 + len(results)
    maps = {
        label: shrunk(_distance(image, reference), count)
        for label, image in results.items()
        if image is not None
    }
    peaks = (float(np.quantile(levels, 1 - _CLIPPED_SHARE)) for levels in maps.values())
    scale = Normalize(0, max([1, *peaks]))
    draws = {label: partial(_draw_map, levels=maps[label], scale=scale) for label in maps}
    panels = [
        Panel(name, partial(_draw_picture, image=shrunk(reference, count))),
        *(Panel(scene.run.method_info[label].title, draws.get(label)) for label in results),
    ]
    return Block(panels, reference.shape[0] / reference.shape[1], ScalarMappable(scale, _COLORS))


def _reference(scene: ShownScene, against: str) -> tuple[str, Image]:
    run = scene.run
    sources = list(run.source_pictures(scene.name).items())
    choices = {path.stem: (caption, path) for caption, path in sources}
    for label, info in run.method_info.items():
        if (path := run.picture(label, scene.name)) and path.exists():
            choices[label] = info.title, path
    choice = against or ("truth" if "truth" in choices else next(iter(choices), ""))
    if choice not in choices:
        raise InputError(
            f"The scene {scene.name} has no picture '{choice}' to subtract. "
            f"Pass --against with one of: {abridged(list(choices))}."
        )
    caption, path = choices[choice]
    return caption, read(path)


def _distance(image: Image, reference: Image) -> Image:
    """Return the mean, over the channels, of the absolute difference."""
    gaps = np.atleast_3d(image)[..., :3].astype(np.float32) - np.atleast_3d(reference)[..., :3]
    return np.abs(gaps).mean(axis=2)


def _draw_picture(axes: Axes, image: Image) -> None:
    axes.imshow(image, "gray", vmin=0, vmax=255, aspect="auto")


def _draw_map(axes: Axes, levels: Image, scale: Normalize) -> None:
    axes.imshow(levels, _COLORS, scale, aspect="auto")
