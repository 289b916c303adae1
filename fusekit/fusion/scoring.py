"""Read sources, and another program's result, so that they can be scored fairly."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from fusekit.errors import InputError
from fusekit.fusion.loading import SourceStack, load_sources
from fusekit.image.arrays import Image, convert, size_text
from fusekit.image.io.headers import Headers
from fusekit.image.io.levels import FULL_WHITE
from fusekit.image.reading import only_page, read_image
from fusekit.image.tones import sparse

_FEWEST_LEVELS = 64
_TINT, _CLEAR_COLOR = 1, 3  # Levels between a pixel's highest and lowest channel.


def load_for_scoring(headers: Headers, white: int | None, has_roles: bool = False) -> SourceStack:
    """Load sources, unless the metrics' 8 bits would keep too little of them.

    Sources with roles come from different sensors, so each must have enough levels of its own.
    """
    stack = load_sources(headers, white)
    if white is not None or stack.white != FULL_WHITE or headers.dtype != np.uint16:
        return stack
    for image, label in zip(stack.images, headers.labels, strict=True):
        if has_roles and _loses_its_levels([image]):
            raise InputError(
                f"{label} runs only from {image.min()} to {image.max()} of {FULL_WHITE}, as raw "
                "counts do, and would be scored as nearly flat. Stretch it from black to white "
                f"first, or pass --white {FULL_WHITE} to go on."
            )
    if _loses_its_levels(stack.images):
        raise InputError(
            f"{headers.labels[0]} and the other sources reach only "
            f"{max(image.max() for image in stack.images)} of {FULL_WHITE}, and span under "
            f"{_FEWEST_LEVELS} of the 256 levels that metrics use. Give their white level with "
            f"--white: 4095 for a 12-bit camera, or {FULL_WHITE} to go on."
        )
    return stack


def _loses_its_levels(images: Sequence[Image]) -> bool:
    """Tell 16-bit images that span few levels of 8 bits, unless they had only 8 to begin with."""
    extremes = np.array([(image.min(), image.max()) for image in images])
    levels = int(np.ptp(convert(extremes, np.uint8))) + 1
    return levels < _FEWEST_LEVELS and any((image % 257).any() for image in images)


def require_size(path: Path, shape: tuple[int, ...], if_cropped: str = "") -> None:
    """Refuse, from its header, a file that has another size. Advise on one that may be a crop."""
    page = only_page(path)
    if page.shape[:2] != shape[:2]:
        advice = f" {if_cropped}" if if_cropped and fits_inside(page.shape, shape) else ""
        raise InputError(
            f"Wrong size: {path} is {size_text(page)}, but the scene is scored at "
            f"{shape[1]}x{shape[0]}. Nothing is resized.{advice}"
        )


def fits_inside(shape: tuple[int, ...], whole: tuple[int, ...]) -> bool:
    """Tell whether an image is smaller than another, as a crop of it would be."""
    return shape[:2] != whole[:2] and shape[0] <= whole[0] and shape[1] <= whole[1]


def read_result(path: Path, stack: SourceStack) -> Image:
    """Return another program's image as a run stores it: on the scale of the sources' files."""
    return stack.to_file_scale(stack.from_file_scale(read_image(path)))


def has_lost_color(fused: Image, sources: Iterable[Image]) -> bool:
    """Tell a gray picture of colourful sources, even if it is saved with three channels."""
    if _saturations(fused).max() > _TINT or not np.ptp(sparse(fused)):
        return False
    return any(_saturations(source).mean() > _CLEAR_COLOR for source in sources)


def _saturations(image: Image) -> Image:
    channels: Sequence[Image] = list(np.atleast_3d(convert(sparse(image, 10_000), np.uint8)).T)
    return np.ptp(channels, axis=0)
