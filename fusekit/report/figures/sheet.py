"""Lay pictures out in rows across a page, with a letter and a caption for each column."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import count, product
from pathlib import Path
from string import ascii_lowercase
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from fusekit.files import atomic_path
from fusekit.image.arrays import Image
from fusekit.report.table import one_line

PAGE_INCHES, DPI = 7.0, 400
# STIX is Matplotlib's Times. DejaVu has the letters that it lacks.
FONT: dict[str, Any] = {"family": ["STIXGeneral", "DejaVu Sans"], "size": 8}

_GAP_INCHES, _LINE_INCHES = 0.04, 0.135
_PIXELS_PER_DOT = 1.5
_MOST_COLUMNS = 8
_SCALE_INCHES, _BAR_INCHES = 0.38, 0.08


class Panel(NamedTuple):
    """A caption, and what draws the picture above it. With None, the method has no result."""

    caption: str
    draw: Callable[[Axes], None] | None


class Block(NamedTuple):
    """The panels of one scene, the height of each as a share of its width, and any colour scale."""

    panels: Sequence[Panel]
    height: float
    scale: ScalarMappable | None = None


def lay_out(blocks: Sequence[Block]) -> Figure:
    """Start each block on a new row. Rows with the same captions share one line of them."""
    columns = _columns(max(len(block.panels) for block in blocks))
    room = PAGE_INCHES - (_SCALE_INCHES if blocks[0].scale else 0)
    pitch = (room + _GAP_INCHES) / columns
    width = pitch - _GAP_INCHES
    rows = [
        block._replace(panels=block.panels[start : start + columns])
        for block in blocks
        for start in range(0, len(block.panels), columns)
    ]
    captions = [[panel.caption for panel in row.panels] for row in rows]
    letters = _letters()

    # The page's height is known only at the end, so places are first in inches from its top.
    figure, places, depth = Figure((PAGE_INCHES, 1), DPI), {}, 0.0
    for row, own, following in zip(rows, captions, [*captions[1:], None], strict=True):
        height, lines = width * row.height, 0
        depth += height
        for column, (caption, draw) in enumerate(row.panels):
            axes = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
            places[axes] = column * pitch, depth, width, height
            (draw or _draw_absence)(axes)
            if own != following:
                text = f"({next(letters)}) {one_line(caption)}"
                lines = max(lines, _write_caption(axes, text, width))
        if row.scale:
            bar = _add_bar(figure, row.scale)
            places[bar] = columns * pitch, depth - 0.05 * height, _BAR_INCHES, 0.9 * height
        depth += lines * _LINE_INCHES + _GAP_INCHES
    figure.set_figheight(depth)
    for axes, (left, bottom, across, up) in places.items():
        axes.set_position(
            (left / PAGE_INCHES, 1 - bottom / depth, across / PAGE_INCHES, up / depth)
        )
    return figure


def shrunk(image: Image, panels: int) -> Image:
    """Drop what no dot can show. Matplotlib would resample all of it in floats, for each format."""
    import cv2

    dots_across = PAGE_INCHES * DPI / _columns(panels)
    if (factor := int(image.shape[1] / dots_across / _PIXELS_PER_DOT)) < 2:
        return image
    size = [math.ceil(side / factor) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def save_figure(figure: Figure, path: Path) -> None:
    # Publishers refuse the Type 3 fonts that are Matplotlib's default.
    with atomic_path(path) as draft, matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(draft, dpi=DPI)


def _columns(panels: int) -> int:
    return math.ceil(panels / math.ceil(panels / _MOST_COLUMNS))


def _add_bar(figure: Figure, scale: ScalarMappable) -> Axes:
    figure.colorbar(scale, axes := figure.add_axes((0, 0, 1, 1)), extend="max")
    axes.tick_params(labelsize=FONT["size"] - 1, labelfontfamily=FONT["family"], length=2, pad=1)
    return axes


def _letters() -> Iterator[str]:
    return (
        "".join(each) for length in count(1) for each in product(ascii_lowercase, repeat=length)
    )


def _draw_absence(axes: Axes) -> None:
    axes.text(0.5, 0.5, "no result", ha="center", va="center", color="gray", **FONT)


def _write_caption(axes: Axes, caption: str, inches: float) -> int:
    """Write below a panel, on a second line or in smaller type if need be. Return the lines."""
    text = axes.annotate(caption, (0.5, 0), (0, -2), "axes fraction", "offset points")
    text.set(ha="center", va="top", parse_math=False, usetex=False, **FONT)

    def excess(words: str) -> float:
        text.set_text(words)
        return text.get_window_extent().width / DPI / inches

    breaks = [
        f"{caption[:at]}\n{caption[at + 1 :]}" for at, each in enumerate(caption) if each == " "
    ]
    best = caption if excess(caption) <= 1 else min(breaks, key=excess)
    text.set_fontsize(FONT["size"] / max(excess(best), 1))
    return 1 + best.count("\n")
