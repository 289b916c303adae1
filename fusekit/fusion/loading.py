"""The one way in for sources: arrays and files, on one scale, corrected as they are read."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from fusekit.fusion.corrections.alignment import Alignment, misalignment, thumbnail_pyramid
from fusekit.fusion.corrections.ghosts import without_ghosts
from fusekit.fusion.corrections.registration import Motion, Pyramid
from fusekit.fusion.corrections.survey import brightness, darkest_first, middle_out
from fusekit.image.arrays import Image, convert, without_channel_axis
from fusekit.image.frames import Frames, InMemory, ReadAhead
from fusekit.image.io.headers import Headers, SourceList
from fusekit.image.io.levels import FULL_WHITE, Peak, fills_16_bits, peak_of, rescale, white_of
from fusekit.image.io.pages import Raster
from fusekit.image.transparency import backdrop, patched
from fusekit.task import Evidence, Task

Progress: TypeAlias = Callable[[str], object]
"""Is told what is being done, once for each frame."""

_THUMBNAILS = 9  # Frames that are checked for alignment, spread over the stack.

log = logging.getLogger(__name__)


class _Survey(NamedTuple):
    brightness: float
    peak: Peak | None  # Of a 16-bit frame.
    is_opaque: bool
    thumbnail: Pyramid | None


class SourceStack:
    """The frames of one stack. Each correction applies to all that is read after it.

    A `lazy` stack starts to decode at once, and holds a few frames at a time. Any other is decoded
    whole. Close it when its frames have been read.

    Attributes
    ----------
    white
        After `scale`: the level that stood for white in 16-bit files, such as 4095.
    alpha
        After `fill_transparency`: the H×W opacity of the result, unless the frames cover all of it.
    """

    def __init__(self, headers: Headers, *, lazy: bool, progress: Progress = lambda _: None):
        self.headers, self.white = headers, FULL_WHITE
        self.alpha: Image | None = None
        self._lazy, self._progress = lazy, progress
        self._shape, self._indices = headers.shape, range(len(headers))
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
            self._rasters.then(step)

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

    def evidence(self) -> Evidence:
        return Evidence(self.headers.labels, self.brightnesses, self.frames())

    def frames(self, order: Sequence[int] | None = None) -> Sequence[Image]:
        """Return the H×W×C images: as `Frames` if the stack is lazy, and else as a list."""
        indices = order or self._indices

        def load(place: int) -> Image:
            return next(self._read([indices[place]], "Fusing")).pixels

        frames = Frames(len(indices), self._shape, self.headers.dtype, load)
        return frames if self._lazy else list(frames)

    def reference(self, task: Task) -> int:
        """Return the frame that the others are made to agree with: the middle one."""
        return middle_out(self.brightnesses)[0] if task.bracketed else len(self._indices) // 2

    def warn_if_unaligned(self, task: Task) -> None:
        thumbnails = (self._surveys[index].thumbnail for index in self._by_likeness(task))
        if distance := misalignment(list(filter(None, thumbnails)), self._shape):
            log.warning("The frames look unaligned, by up to %.0f pixels. Try --align.", distance)

    def align(self, task: Task, motion: Motion) -> None:
        order, reference = self._by_likeness(task), self.reference(task)
        images = (raster.pixels for raster in self._read(order, "Aligning"))
        labels = self.headers.labels
        alignment = Alignment(
            images, order, reference, self._shape, labels, motion, to_corners=task.bracketed
        )
        self._rasters.then(alignment.apply)
        self._shape = alignment.height, alignment.width, self._shape[2]
        log.info(
            "Aligned to %s, moving frames by up to %.1f pixels, and cropped to %dx%d.",
            *(labels[reference], alignment.largest_move, alignment.width, alignment.height),
        )

    def fill_transparency(self) -> None:
        if not self.headers.paths or all(survey.is_opaque for survey in self._surveys):
            return
        behind = backdrop(self._read(middle_out(self.brightnesses), "Filling in"))
        self._rasters.then(lambda _, raster: Raster(patched(raster, behind)))
        self.alpha = behind.alpha

    def deghost(self, task: Task) -> None:
        chosen = self.reference(task)
        reference = self._rasters[chosen].pixels

        def step(index: int, raster: Raster) -> Raster:
            return raster if index == chosen else Raster(without_ghosts(raster.pixels, reference))

        self._rasters.then(step)
        log.info("Moving subjects stay where %s has them.", self.headers.labels[chosen])

    @cached_property
    def _surveys(self) -> list[_Survey]:
        """All that is learned from the pixels, in one pass, since a pass may decode every file."""
        sampled = np.linspace(0, len(self._indices) - 1, _THUMBNAILS).round() if self._lazy else ()
        return [
            _Survey(
                brightness(pixels),
                peak_of(pixels) if self.headers.pages[index].dtype == np.uint16 else None,
                alpha is None,
                thumbnail_pyramid(pixels) if index in sampled else None,
            )
            for index, (pixels, alpha) in enumerate(self._read(self._indices, "Reading"))
        ]

    def _by_likeness(self, task: Task) -> list[int]:
        return darkest_first(self.brightnesses) if task.bracketed else list(self._indices)

    def _read(self, indices: Iterable[int], activity: str) -> Iterator[Raster]:
        for index in indices:
            self._progress(f"{activity} frame {index + 1} of {len(self._indices)}")
            yield self._rasters[index]


def load_sources(sources: SourceList | Headers, white: int | None = None) -> SourceStack:
    """Load a scene to be scored: into memory, and with no correction that would move a score."""
    stack = SourceStack(sources if isinstance(sources, Headers) else Headers(sources), lazy=False)
    stack.scale(white)
    stack.fill_transparency()
    return stack
