"""Save captioned images, or a chart, as one small picture of the manual."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import PIL.Image
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from fusekit import Image
from fusekit.image.arrays import convert

PICTURES = Path(__file__).parents[2] / "docs" / "pictures"
_WIDTH, _DPI, _CAPTION = 8, 120, 0.3  # Inches, and pixels in each.


def save_panels(name: str, *rows: Mapping[str, Image]) -> None:
    """Save rows of images of one shape, each under its caption, as docs/pictures/NAME.jpg."""
    height, width = next(iter(rows[0].values())).shape[:2]
    row_height = _WIDTH / len(rows[0]) * height / width + _CAPTION
    figure = Figure((_WIDTH, len(rows) * row_height), layout="constrained")
    grid = figure.subplots(len(rows), len(rows[0]), squeeze=False)
    for row, all_axes in zip(rows, grid, strict=True):
        for (caption, image), axes in zip(row.items(), all_axes, strict=True):
            axes.imshow(convert(image, np.uint8), cmap="gray", vmin=0, vmax=255)
            axes.set_title(caption, fontsize=10)
            axes.set_axis_off()
    figure.savefig(PICTURES / f"{name}.jpg", dpi=_DPI, pil_kwargs={"quality": 78, "optimize": True})


def save_chart(name: str, figure: Figure) -> None:
    """Save docs/pictures/NAME.png with a palette, which makes it a third of the size."""
    figure.set_dpi(_DPI)
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()
    picture = PIL.Image.frombytes("RGBA", size, pixels).convert("RGB")
    picture.quantize(64, PIL.Image.Quantize.FASTOCTREE).save(
        PICTURES / f"{name}.png", optimize=True
    )
