"""The one way in for sources: arrays and files, on one scale, corrected as they are read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from fusekit.fusion.corrections.flicker import cell_levels
from fusekit.fusion.corrections.survey import brightness, middle_out
from fusekit.image.arrays import Image, convert, without_channel_axis
from fusekit.image.frames import Frames, InMemory, ReadAhead
from fusekit.image.io.headers import Headers, SourceList
from fusekit.image.io.levels import FULL_WHITE, Peak, fills_16_bits, peak_of, rescale, white_of
from fusekit.image.io.pages import Raster
from fusekit.image.thumbnails import reduction, thumbnail
from fusekit.image.transparency import backdrop, patched
from fusekit.task import Evidence
from fusekit.typing import Floats

Progress: TypeAlias = Callable[[str], object]
"""Is told what is being done, once for each frame."""

_THUMBNAIL_BYTES = 24 << 20  # The thumbnails that do not fit are made again when needed.


class _Survey(NamedTuple):
    brightness: float
    peak: Peak | None  # Of a 16-bit frame.
    is_opaque: bool
    cells: Floats | None  # Of a lazy stack, as no other is corrected.


class SourceStack:
    """The frames of one stack. Each correction applies to all that is read after it.

    A `lazy` stack starts to decode at once, and holds a few frames at a time. Any other is decoded
    whole. Close it when its frames have been read. If its thumbnails will be needed,
    `keeps_thumbnails` saves a pass.

    Attributes
    ----------
    shape
        H×W×C, which a correction that crops must set.
    white
        After `scale`: the level that stood for white in 16-bit files, such as 4095.
    alpha
        After `fill_transparency`: the H×W opacity of the result, unless the frames cover all of it.
    """

    def __init__(
        self,
        headers: Headers,
        *,
        lazy: bool,
        progress: Progress = lambda _: None,
        keeps_thumbnails: bool = False,
    ) -> None:
        self._keeps_thumbnails = keeps_thumbnails
        self._thumbnails: dict[int, Image] = {}
        self.headers, self.white = headers, FULL_WHITE
        self.alpha: Image | None = None
        self._lazy, self._progress = lazy, progress
        self.shape, self._indices = headers.shape, range(len(headers))
        self._rasters = (
            ReadAhead(headers.decode, len(headers), headers.frame_bytes)
            if lazy
            else InMemory(headers.decode, len(headers), on_threads=bool(headers.paths))
        )

    def close(self) -> None:
        self._rasters.close()

    def scale(self, stated_white: int | None) -> None:
        """Spread 16-bit frames that hold fewer bits over the whole range. This comes first.

        It reads every frame once, and so surveys them before any correction.
        """
        if not (self.headers.paths or self._lazy or stated_white):
            return
        peaks = {index: each.peak for index, each in enumerate(self._surveys) if each.peak}
        pages = [self.headers.pages[index] for index in peaks]
        self.white = white = white_of(pages, list(peaks.values()), stated_white)

        def step(index: int, raster: Raster) -> Raster:
            if index not in peaks:
                return raster
            return Raster(rescale(raster.pixels, white, FULL_WHITE), raster.alpha)

        if white != FULL_WHITE:
            kept = {i: step(i, Raster(small)).pixels for i, small in self._thumbnails.items()}
            self.correct(step)
            self._thumbnails = kept

    def to_file_scale(self, image: Image) -> Image:
        """Put a result on the scale of the sources' files, in a type that a PNG file holds."""
        image = image if image.dtype.kind == "u" else convert(image, np.uint16)
        return rescale(image, FULL_WHITE, self.white)

    def from_file_scale(self, image: Image) -> Image:
        """Undo `to_file_scale`. Another program's 16-bit image may be on the full scale already."""
        if self.white == FULL_WHITE or fills_16_bits(image, self.white, self.brightnesses):
            return image
        return rescale(image, self.white, FULL_WHITE)

    @property
    def images(self) -> list[Image]:
        """The frames in their given order, gray ones as H×W."""
        return list(map(without_channel_axis, self.frames()))

    @property
    def brightnesses(self) -> list[float]:
        gain = FULL_WHITE / self.white
        return [each.brightness * (gain if each.peak else 1) for each in self._surveys]

    @property
    def cell_levels(self) -> list[Floats]:
        """The coarse levels of a lazy stack's frames, before any correction."""
        gain = FULL_WHITE / self.white
        return [s.cells * (gain if s.peak else 1) for s in self._surveys if s.cells is not None]

    def evidence(self) -> Evidence:
        return Evidence(
            self.headers.labels,
            self.brightnesses,
            self.frames(),
            self.thumbnails(),
            [page.shot for page in self.headers.pages],
            self.headers.is_z_stack,
        )

    def frames(self, order: Sequence[int] | None = None) -> Sequence[Image]:
        """Return the H×W×C images: as `Frames` if the stack is lazy, and else as a list."""
        indices = order or self._indices

        def load(place: int) -> Image:
            return next(self.read([indices[place]], "Fusing")).pixels

        frames = Frames(len(indices), self.shape, self.headers.dtype, load)
        return frames if self._lazy else list(frames)

    def thumbnails(self) -> Sequence[Image]:
        """Return the frames at a small size, as they are after the corrections so far."""

        def load(index: int) -> Image:
            if index in self._thumbnails:
                return self._thumbnails[index]
            return self._kept_thumbnail(index, next(self.read([index], "Comparing")).pixels)

        height, width = (side // reduction(self.shape) for side in self.shape[:2])
        return Frames(len(self._indices), (height, width, self.shape[2]), self.headers.dtype, load)

    def correct(self, step: Callable[[int, Raster], Raster]) -> None:
        """Pass every frame through ``step(index, raster)`` from now on."""
        self._rasters.then(step)
        self._thumbnails.clear()

    def fill_transparency(self, reference: int | None = None, *, borders: bool = False) -> None:
        """Fill in from the reference first. `borders` says that a correction has left some."""
        if not borders and (not self.headers.paths or all(s.is_opaque for s in self._surveys)):
            return
        order = sorted(middle_out(self.brightnesses), key=lambda index: index != reference)
        behind = backdrop(self.read(order, "Filling in"))
        self.correct(lambda _, raster: Raster(patched(raster, behind)))
        self.alpha = behind.alpha

    @cached_property
    def _surveys(self) -> list[_Survey]:
        """All that is learned from the pixels, in one pass, since a pass may decode every file."""
        surveys = []
        for index, (pixels, alpha) in enumerate(self.read(self._indices, "Reading")):
            peak = peak_of(pixels) if self.headers.pages[index].dtype == np.uint16 else None
            cells = cell_levels(pixels) if self._lazy else None
            surveys.append(_Survey(brightness(pixels), peak, alpha is None, cells))
            if self._keeps_thumbnails and self._has_room():
                self._kept_thumbnail(index, pixels)
        return surveys

    def _kept_thumbnail(self, index: int, pixels: Image) -> Image:
        small = thumbnail(pixels)
        if self._has_room():
            self._thumbnails[index] = small
        return small

    def _has_room(self) -> bool:
        return sum(each.nbytes for each in self._thumbnails.values()) < _THUMBNAIL_BYTES

    def read(self, indices: Iterable[int], activity: str) -> Iterator[Raster]:
        for index in indices:
            self._progress(f"{activity} frame {index + 1} of {len(self._indices)}")
            yield self._rasters[index]


def load_sources(sources: SourceList | Headers, white: int | None = None) -> SourceStack:
    """Load a scene to be scored: into memory, and with no correction that would move a score."""
    stack = SourceStack(sources if isinstance(sources, Headers) else Headers(sources), lazy=False)
    stack.scale(white)
    stack.fill_transparency()
    return stack
