"""Load the sources of one scene, from files or arrays, and bring them to one scale."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fusekit.errors import InputError
from fusekit.image.arrays import Image, as_image, convert, require_same_size
from fusekit.image.reading import Frame, images_in, read_frames
from fusekit.threads import thread_map

Source: TypeAlias = ArrayLike | str | os.PathLike[str]

_FULL_WHITE = 65535

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Sources:
    """Images of one size, each spanning its sample type's whole range.

    Attributes
    ----------
    white
        The level that stood for white in 16-bit files. A 12-bit camera leaves it at 4095.
    """

    images: Sequence[Image]
    labels: Sequence[str]
    profile: bytes | None = None
    white: int = _FULL_WHITE

    def to_file_scale(self, image: Image) -> Image:
        """Put a result on the scale of the files that the sources came from."""
        if self.white == _FULL_WHITE or image.dtype != np.uint16:
            return image
        return _rescale(image, _FULL_WHITE, self.white)

    def from_file_scale(self, image: Image) -> Image:
        """Undo `to_file_scale`. An image that exceeds the sources' white is left as it is."""
        if self.white == _FULL_WHITE or image.dtype != np.uint16 or image.max() > self.white:
            return image
        return _rescale(image, self.white, _FULL_WHITE)


def load_sources(sources: Iterable[Source] | str | os.PathLike[str]) -> Sources:
    """Load arrays, files, folders of files and the pages of TIFF files, in the order given."""
    if isinstance(sources, np.ndarray) and sources.shape[2:] in ((), (3,)):
        raise InputError(f"The sources are one image of shape {sources.shape}. Pass a list.")
    given = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    items = [item for source in given for item in _expand(source)]
    loaded = thread_map(_frames_of, enumerate(items, start=1))
    frames = [frame for pages in loaded for frame in pages]
    if not frames:
        raise InputError("No source images were given.")
    images, labels = [frame.pixels for frame in frames], [frame.label for frame in frames]
    require_same_size(images, labels)
    white = _FULL_WHITE
    if all(isinstance(item, Path) for item in items):
        white = _white_of_files(images)
    if white != _FULL_WHITE:
        log.info("The 16-bit files hold %d-bit values: white is %d.", white.bit_length(), white)
        images = [_rescale(image, white, _FULL_WHITE) for image in images]
    return Sources(images, labels, frames[0].profile, white)


def _expand(source: Source) -> Sequence[Path | ArrayLike]:
    if not isinstance(source, str | os.PathLike):
        return [source]
    path = Path(source)
    if not path.is_dir():
        return [path]
    if not (paths := images_in(path)):
        raise InputError(f"The folder {path} holds no images.")
    return paths


def _frames_of(numbered: tuple[int, Path | ArrayLike]) -> list[Frame]:
    number, item = numbered
    if isinstance(item, Path):
        return read_frames(item)
    return [Frame(as_image(item, f"source {number}"), f"source {number}")]


def _white_of_files(images: Sequence[Image]) -> int:
    """Return the smallest 2ⁿ − 1 that holds a 16-bit stack."""
    if any(image.dtype != np.uint16 for image in images):
        return _FULL_WHITE
    return (1 << max(max(int(image.max()) for image in images).bit_length(), 8)) - 1


def _rescale(image: Image, white: int, new_white: int) -> Image:
    table = convert(np.arange(white + 1) * (new_white / white / _FULL_WHITE), np.uint16)
    return table[image]
