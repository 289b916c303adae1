"""Gather the sources of one scene and check them against each other, before any is decoded."""

import logging
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fusekit.errors import InputError
from fusekit.image.arrays import as_image, convert, require_same_size, size_text
from fusekit.image.io.cameras import is_raw
from fusekit.image.io.pages import Page, Raster
from fusekit.image.io.profiles import common_profile, to_profile
from fusekit.image.io.signature import is_signature, signature
from fusekit.image.reading import images_in, read_pages, require_within_limit

Source: TypeAlias = ArrayLike | str | os.PathLike[str]
SourceList: TypeAlias = Iterable[Source] | str | os.PathLike[str]

MAX_FRAMES = 5000
# Frames further apart in size than this are not crops of one view.
_SIZE_TOLERANCE = 0.9

log = logging.getLogger(__name__)


class Headers:
    """The pages of a stack, and the shape, sample type and profile that they are brought to.

    With `crop`, pages of nearly one size are cut to the smallest.
    """

    def __init__(self, sources: SourceList, crop: bool = False) -> None:
        self.pages = _without_results(*_gather(sources))
        self.labels = [page.label for page in self.pages]
        _require_within_limits(self.pages)
        shapes = np.array([page.shape for page in self.pages])
        least, most = shapes.min(axis=0), shapes.max(axis=0)
        if not crop or (least < _SIZE_TOLERANCE * most)[:2].any():
            require_same_size(self.pages, self.labels)
        self.shape = int(least[0]), int(least[1]), int(most[2])
        self.dtype: np.dtype[Any] = np.result_type(*{page.dtype for page in self.pages})
        self.frame_bytes = prod(self.shape) * self.dtype.itemsize
        self.profile = common_profile(self.pages)

    def __len__(self) -> int:
        return len(self.pages)

    @cached_property
    def paths(self) -> list[Path]:
        return list(dict.fromkeys(page.path for page in self.pages if page.path))

    def decode(self, index: int) -> Raster:
        page, window = self.pages[index], np.s_[: self.shape[0], : self.shape[1]]
        pixels, alpha = page.decode()
        if pixels.shape != page.shape:
            raise InputError(
                f"{page.label} decodes to {size_text(pixels)}, not its header's {size_text(page)}."
            )
        profile = self.profile if page.path else None  # An array is taken as it is.
        pixels = convert(to_profile(pixels[window], page, profile, self.shape[2]), self.dtype)
        return Raster(pixels, None if alpha is None else alpha[window])


def _gather(sources: SourceList) -> tuple[list[Page], set[Path]]:
    """Return the pages, and the files that were found in a folder and not named."""
    if isinstance(sources, np.ndarray) and sources.shape[2:] in ((), (3,)):
        raise InputError(f"The sources are one image of shape {sources.shape}. Pass a list.")
    items: list[Path | ArrayLike] = []
    found: set[Path] = set()
    for source in [sources] if isinstance(sources, str | os.PathLike) else sources:
        if not isinstance(source, str | os.PathLike):
            items.append(source)
        elif (path := Path(source)).is_dir():
            items += (frames := _frames_in(path))
            found.update(frames)
        else:
            items.append(path)
    if not items:
        raise InputError("No source images were given.")
    _require_few_enough(len(items))
    paths, pages = [item for item in items if isinstance(item, Path)], []
    for number, item in enumerate(items, start=1):
        pages += read_pages(item, paths) if isinstance(item, Path) else [_array_page(item, number)]
    return pages, found


def _frames_in(folder: Path) -> list[Path]:
    if not (paths := images_in(folder)):
        raise InputError(f"The folder {folder} holds no images.")
    raws = {path.stem: path for path in paths if is_raw(path)}
    if twin := next((path for path in paths if path.stem in raws and not is_raw(path)), None):
        raw = raws[twin.stem]
        raise InputError(
            f"{raw.name} and {twin.name} in {folder} are one shot saved twice. "
            f"Name the files of one kind, such as {folder / '*'}{raw.suffix}"
        )
    return paths


def _array_page(array: ArrayLike, number: int) -> Page:
    label = f"source {number}"
    pixels = np.atleast_3d(as_image(array, label))
    return Page(label=label, shape=pixels.shape, dtype=pixels.dtype, decode=lambda: Raster(pixels))


def _without_results(pages: Sequence[Page], found: set[Path]) -> list[Page]:
    """Drop the results in a folder, and those that a wildcard named beside their own sources."""
    own = {signature(page.path) for page in pages if page.path}
    frames = []
    for page in pages:
        if page.software in own or (is_signature(page.software) and page.path in found):
            log.info("Leaving out %s, which is an earlier result.", page.label)
        else:
            frames.append(page)
    if not frames:
        raise InputError("All the images are earlier results. To fuse them, name each file.")
    return frames


def _require_within_limits(pages: Sequence[Page]) -> None:
    _require_few_enough(len(pages))
    for page in pages:
        require_within_limit(page)


def _require_few_enough(count: int) -> None:
    if count > MAX_FRAMES:
        raise InputError(f"The stack has {count} frames, over the limit of {MAX_FRAMES}.")
