"""Gather the sources of one scene and check them against each other, before any is decoded."""

import logging
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fusekit.errors import InputError
from fusekit.image.arrays import Image, as_image, convert, require_same_size, size_text
from fusekit.image.io.cameras import is_raw
from fusekit.image.io.floats import float_range
from fusekit.image.io.levels import FULL_WHITE, rescale
from fusekit.image.io.orientation import with_one_orientation
from fusekit.image.io.pages import Page, Raster
from fusekit.image.io.profiles import common_profile, to_profile
from fusekit.image.io.signature import is_signature, signature
from fusekit.image.reading import images_in, read_pages, require_within_limit

Source: TypeAlias = ArrayLike | str | os.PathLike[str]
SourceList: TypeAlias = Iterable[Source] | str | os.PathLike[str]
Depth: TypeAlias = Literal[8, 16]

MAX_FRAMES = 5000
# Frames further apart in size than this are not crops of one view.
_SIZE_TOLERANCE = 0.9

log = logging.getLogger(__name__)


class Headers:
    """The pages of a stack, and the shape, sample type and profile that they are brought to.

    Parameters
    ----------
    crop
        Cut pages of nearly one size to the smallest.
    depth
        With 16, frames are decoded to uint16, whatever they hold.
    adapt
        Make files fit to fuse: bring floats into 0..1 and linear light to sRGB, and overrule an
        orientation that flipped. Without it they are taken as they are, as scoring needs.
    """

    def __init__(
        self,
        sources: SourceList | Sequence[Page],
        crop: bool = False,
        *,
        depth: Depth | None = None,
        adapt: bool = False,
    ) -> None:
        self.pages = pages_of(sources)
        _require_one_plane(self.pages)
        if adapt:
            self.pages = with_one_orientation(self.pages)
        self.labels = [page.label for page in self.pages]
        _require_few_enough(len(self.pages))
        shapes = np.array([page.shape for page in self.pages])
        least, most = shapes.min(axis=0), shapes.max(axis=0)
        if not crop or (least < _SIZE_TOLERANCE * most)[:2].any():
            require_same_size(self.pages, self.labels)
        self.shape = int(least[0]), int(least[1]), int(most[2])
        self.source_dtype: np.dtype[Any] = np.result_type(*{page.dtype for page in self.pages})
        self.dtype: np.dtype[Any] = np.dtype(np.uint16) if depth == 16 else self.source_dtype
        self.frame_bytes = prod(self.shape) * self.dtype.itemsize
        self.profile = self.source_profile = common_profile(self.pages)
        # The methods weigh exposure and contrast as the eye sees them.
        if adapt and any(page.is_linear and page.profile == self.profile for page in self.pages):
            self.profile = None
        self._float_range = float_range(self.pages) if adapt else None

    def __len__(self) -> int:
        return len(self.pages)

    @cached_property
    def paths(self) -> list[Path]:
        return list(dict.fromkeys(page.path for page in self.pages if page.path))

    @property
    def is_z_stack(self) -> bool:
        """Whether the files say that their pages go through focus."""
        return all(page.is_z_slice for page in self.pages)

    def decode(self, index: int) -> Raster:
        page, window = self.pages[index], np.s_[: self.shape[0], : self.shape[1]]
        pixels, alpha = page.decode()
        if pixels.shape != page.shape:
            raise InputError(
                f"{page.label} decodes to {size_text(pixels)}, not its header's {size_text(page)}."
            )
        if page.path and pixels.dtype.kind == "f":
            pixels = self._float_range.to_unit(pixels) if self._float_range else pixels
            as_image(pixels, page.label)
        profile = self.profile if page.path else None  # An array is taken as it is.
        # Widened first, so that a change of profile is exact to the result's depth.
        pixels = convert(pixels[window], np.promote_types(page.dtype, self.dtype))
        pixels = to_profile(pixels, page.profile, profile, self.shape[2], page.label)
        return Raster(convert(pixels, self.dtype), None if alpha is None else alpha[window])

    def to_source_scale(self, image: Image, white: int) -> Image:
        """Give a result the sources' 16-bit `white`, their counts, or their linear light.

        It is then described by `source_profile`, and no longer by `profile`.
        """
        pixels = np.atleast_3d(image)
        pixels = to_profile(pixels, self.profile, self.source_profile, self.shape[2], "The result")
        if self._float_range and image.dtype.kind == "f":
            pixels = self._float_range.from_unit(pixels)
        return rescale(pixels, FULL_WHITE, white).reshape(image.shape)


def pages_of(sources: SourceList | Sequence[Page]) -> list[Page]:
    """Read the headers of arrays, files and folders, and leave out earlier results."""
    pages = _without_results(*_gather(sources))
    for page in pages:
        require_within_limit(page)
    return pages


def by_plane(pages: Sequence[Page]) -> dict[tuple[int, int], list[Page]]:
    """Split a hyperstack into a z-stack for each time point and channel, in their order."""
    stacks: dict[tuple[int, int], list[Page]] = {}
    for page in sorted(pages, key=lambda page: page.plane):
        stacks.setdefault(page.plane, []).append(page)
    if len(stacks) > 1 and len(stacks) == len(pages):
        raise InputError(
            f"{pages[0].path} holds channels but no z slices, so there is nothing to fuse. If its "
            "pages are slices, say so in ImageJ under Image > Properties."
        )
    if len({len(stack) for stack in stacks.values()}) > 1:
        raise InputError("The sources differ in their channels or time points. Fuse each alone.")
    return stacks


def _require_one_plane(pages: Sequence[Page]) -> None:
    if len(by_plane(pages)) > 1:
        raise InputError(
            f"{pages[0].path} is a hyperstack of several channels or time points, but one stack "
            "is needed here. The command `fusekit fuse` takes it whole."
        )


def _gather(sources: SourceList | Sequence[Page]) -> tuple[list[Page], set[Path]]:
    """Return the pages, and the files that were found in a folder and not named."""
    if isinstance(sources, np.ndarray) and sources.shape[2:] in ((), (3,)):
        raise InputError(f"The sources are one image of shape {sources.shape}. Pass a list.")
    items: list[Path | Page | ArrayLike] = []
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
        if isinstance(item, Path):
            pages += read_pages(item, paths)
        else:
            pages.append(item if isinstance(item, Page) else _array_page(item, number))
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
    own = tuple({signature(page.path) for page in pages if page.path})
    frames = []
    for page in pages:
        if page.software.startswith(own) or (is_signature(page.software) and page.path in found):
            log.info("Leaving out %s, which is an earlier result.", page.label)
        else:
            frames.append(page)
    if not frames:
        raise InputError("All the images are earlier results. To fuse them, name each file.")
    return frames


def _require_few_enough(count: int) -> None:
    if count > MAX_FRAMES:
        raise InputError(f"The stack has {count} frames, over the limit of {MAX_FRAMES}.")
