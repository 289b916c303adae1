"""A paper's figure: sources and methods side by side, each with a magnified inset."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import scipy
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from fusekit.errors import InputError
from fusekit.files import atomic_path
from fusekit.image.arrays import Image, convert, size_text
from fusekit.image.color import luma
from fusekit.image.reading import read_image
from fusekit.results.results import Results

_PAGE_INCHES, _CAPTION_INCHES, _GAP_INCHES = 7.0, 0.17, 0.04
_POINTS, _DPI, _PIXELS_PER_DOT = 7, 400, 1.5
_MOST_COLUMNS, _MOST_SOURCES = 5, 3
# Shares of the image's shorter side: the inset magnifies three times.
_BOX_SHARE, _INSET_SHARE = 0.16, 0.48
_FRAME: dict[str, Any] = {"edgecolor": "#ff3b30", "linewidth": 0.8}


class Box(NamedTuple):
    """The square that is magnified, in pixels from the top left corner."""

    left: int
    top: int
    side: int

    def cut(self, image: Image) -> Image:
        return image[self.top : self.top + self.side, self.left : self.left + self.side]


class Panels(NamedTuple):
    """One scene's pictures with their captions."""

    pictures: list[tuple[str, Image]]
    box: Box


def draw_figure(results: Results, scenes: Sequence[str] = (), box: Box | None = None) -> Figure:
    """Draw the scenes, or the one where the methods differ most, each from a new row."""
    blocks = [_panels(results, scene, box) for scene in scenes or [most_disputed(results)]]
    count = max(len(block.pictures) for block in blocks)
    columns = math.ceil(count / math.ceil(count / _MOST_COLUMNS))
    width = (_PAGE_INCHES - (columns - 1) * _GAP_INCHES) / columns
    rows = [
        (block.pictures[start : start + columns], block.box)
        for block in blocks
        for start in range(0, len(block.pictures), columns)
    ]
    heights = [width * row[0][1].shape[0] / row[0][1].shape[1] for row, _ in rows]
    top = sum(heights) + len(rows) * _CAPTION_INCHES
    figure = Figure((_PAGE_INCHES, top), _DPI)
    page_height = top
    for (row, square), height in zip(rows, heights, strict=True):
        top -= height
        for column, (caption, image) in enumerate(row):
            left = column * (width + _GAP_INCHES) / _PAGE_INCHES
            place = left, top / page_height, width / _PAGE_INCHES, height / page_height
            _draw_panel(axes := figure.add_axes(place), image, square)
            _write_caption(axes, caption)
        top -= _CAPTION_INCHES
    return figure


def save_figure(figure: Figure, path: Path) -> None:
    # Publishers refuse the Type 3 fonts that are Matplotlib's default.
    with atomic_path(path) as draft, matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(draft, dpi=_DPI)


def most_disputed(results: Results) -> str:
    """Return the scene with the widest range of scores, among those with the most pictures."""
    numbers = np.ma.masked_invalid(results.scores.numbers)
    ranges = numbers.ptp(axis=0)
    spreads = (ranges / ranges.mean(axis=0)).mean(axis=1).filled(0)
    pictures = [
        sum(bool(results.picture(method, scene)) for method in results.methods)
        for scene in results.scenes
    ]
    return max(zip(pictures, spreads, results.scenes, strict=True), key=lambda each: each[:2])[2]


def _panels(results: Results, scene: str, box: Box | None) -> Panels:
    paths = {method: results.picture(method, scene) for method in results.methods}
    fused = [(method, _read(path)) for method, path in paths.items() if path and path.exists()]
    if not fused:
        raise InputError(
            f"The run folder holds no fused image of {scene} to draw. "
            "Choose another --scene, or leave the figure out with --format."
        )
    saved = list(results.source_pictures(scene).items())
    if len(saved) > _MOST_SOURCES:
        saved = [saved[0], saved[len(saved) // 2], saved[-1]]
    sources = [(caption, _read(path)) for caption, path in saved]
    image = fused[0][1]
    box = box or _most_disputed_box([each for _, each in (fused if fused[1:] else fused + sources)])
    if min(box.left, box.top) < 0 or box.cut(image).shape[:2] != (box.side, box.side):
        raise InputError(f"The inset reaches outside {scene}, which is {size_text(image)}.")
    return Panels(sources + fused, box)


def _read(path: Path) -> Image:
    return convert(read_image(path), np.uint8)


def _most_disputed_box(images: Sequence[Image]) -> Box:
    """Find where the images' detail differs most. A mere change of tone needs no magnifying."""
    side = max(round(_BOX_SHARE * min(images[0].shape[:2])), 1)
    total, squares = np.zeros((2, *images[0].shape[:2]), np.float32)
    for plane in map(luma, images):
        detail = plane - scipy.ndimage.uniform_filter(plane, 9)
        total += detail
        squares += detail**2
    variance = squares - total**2 / len(images)
    windows = scipy.ndimage.uniform_filter(variance, side, origin=-(side // 2))
    inside = windows[: windows.shape[0] - side + 1, : windows.shape[1] - side + 1]
    top, left = np.unravel_index(inside.argmax(), inside.shape)
    return Box(int(left), int(top), side)


def _draw_panel(axes: Axes, image: Image, box: Box) -> None:
    height, width = image.shape[:2]
    whole = _shrunk(image, axes.get_window_extent().width)
    axes.imshow(whole, "gray", vmin=0, vmax=255, extent=(0, width, height, 0), aspect="auto")
    axes.add_patch(Rectangle(box[:2], box.side, box.side, fill=False, **_FRAME))
    axes.set_axis_off()
    # The inset takes the corner that is farthest from what it shows.
    side = _INSET_SHARE * min(height, width)
    left = 0 if 2 * box.left + box.side > width else width - side
    top = 0 if 2 * box.top + box.side > height else height - side
    inset = axes.inset_axes((left, top, side, side), transform=axes.transData, xticks=[], yticks=[])
    inset.imshow(box.cut(image), "gray", vmin=0, vmax=255, interpolation="nearest", aspect="auto")
    for spine in inset.spines.values():
        spine.set(**_FRAME)


def _shrunk(image: Image, dots_across: float) -> Image:
    """Drop what no dot can show. Matplotlib would resample all of it in floats, for each format."""
    import cv2

    if (factor := int(image.shape[1] / dots_across / _PIXELS_PER_DOT)) < 2:
        return image
    size = [math.ceil(side / factor) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _write_caption(axes: Axes, caption: str) -> None:
    text = axes.annotate(caption, (0.5, 0), (0, -2), "axes fraction", "offset points")
    text.set(ha="center", va="top", fontsize=_POINTS, parse_math=False, usetex=False)
    excess = text.get_window_extent().width / axes.get_window_extent().width
    text.set_fontsize(_POINTS / max(excess, 1))
