"""Sources and results side by side. The inset lies below its picture, and so hides nothing."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from fusekit.image.arrays import Image
from fusekit.report.figures.scenes import Box, ShownScene, inset_box, read
from fusekit.report.figures.sheet import Block, Panel, lay_out, shrunk
from fusekit.report.table import listed

_MOST_SOURCES = 3
_GAP_SHARE = 0.015
_FRAME: dict[str, Any] = {"edgecolor": "#ff3b30", "linewidth": 0.7, "fill": False}
_GRAY: dict[str, Any] = {"cmap": "gray", "vmin": 0, "vmax": 255, "aspect": "auto"}


def draw_panels(scenes: Sequence[ShownScene], order: Sequence[str]) -> tuple[Figure, str]:
    """Return the figure of these scenes and methods, and its caption."""
    figure = lay_out([_block(scene, order) for scene in scenes])
    caption = f"Results on {listed(list(map(str, scenes)))}."
    return figure, f"{caption} The framed region is magnified below each picture."


def _block(scene: ShownScene, order: Sequence[str]) -> Block:
    results = scene.results(order)
    saved = list(scene.run.source_pictures(scene.name).items())
    if len(saved) > _MOST_SOURCES:
        saved = [saved[0], saved[len(saved) // 2], saved[-1]]
    sources = [(caption, read(path)) for caption, path in saved]
    fused = [image for image in results.values() if image is not None]
    box = inset_box(scene, fused if fused[1:] else fused + [image for _, image in sources])

    pictures = [
        *sources,
        *((scene.run.method_info[m].title, image) for m, image in results.items()),
    ]
    draw = partial(_draw, box=box, panels=len(pictures))
    panels = [
        Panel(caption, None if image is None else partial(draw, image=image))
        for caption, image in pictures
    ]
    height, width = fused[0].shape[:2]
    return Block(panels, height / width + _GAP_SHARE + box.height / box.width)


def _draw(axes: Axes, image: Image, box: Box, panels: int) -> None:
    height, width = image.shape[:2]
    top = height + _GAP_SHARE * width
    bottom = top + width * box.height / box.width
    axes.imshow(shrunk(image, panels), extent=(0, width, height, 0), **_GRAY)
    axes.imshow(
        box.cut(image).copy(), extent=(0, width, bottom, top), interpolation="nearest", **_GRAY
    )
    axes.add_patch(Rectangle((box.left, box.top), box.width, box.height, **_FRAME))
    # The axes cut off the outer half of this frame.
    axes.add_patch(Rectangle((0, top), width, bottom - top, **_FRAME))
    axes.set(xlim=(0, width), ylim=(bottom, 0))
