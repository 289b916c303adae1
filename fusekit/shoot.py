"""A stack as it left the camera, read a frame at a time and corrected on its way to a method."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

import numpy as np

from fusekit.fuser import Task
from fusekit.image.alignment import Alignment, glance, misalignment
from fusekit.image.arrays import Image
from fusekit.image.frames import Frames, ReadAhead
from fusekit.image.ghosts import without_ghosts
from fusekit.image.headers import Headers
from fusekit.image.levels import FULL_WHITE, rescale, white_of
from fusekit.image.pages import Layer
from fusekit.image.registration import Motion, Pyramid
from fusekit.image.survey import brightness, darkest_first, middle_out, task_of
from fusekit.image.transparency import backdrop, patched

Progress = Callable[[str], object]
"""Is told what is being done, once for each frame."""

_GLANCES = 9  # Frames that are checked for alignment, spread over the stack.

log = logging.getLogger(__name__)


class _Look(NamedTuple):
    brightness: float
    peak: int
    is_opaque: bool
    glance: Pyramid | None


@contextmanager
def open_shoot(
    headers: Headers, progress: Progress, meanwhile: Callable[[], None]
) -> Iterator["Shoot"]:
    """Start to decode, call `meanwhile`, and yield the stack once each frame has been seen."""
    with closing(ReadAhead(headers.decode, len(headers), headers.frame_bytes)) as layers:
        layers.request(0)
        meanwhile()
        yield Shoot(headers, layers, progress)


class Shoot:
    """Looks at every frame once. Each correction then applies to all that is read after it.

    Attributes
    ----------
    task
        The kind of stack that this is. It may be overruled.
    white
        The level that stands for white in 16-bit files.
    alpha
        After `fill_transparency`: the H×W opacity of the result, unless the frames cover all of it.
    """

    def __init__(self, headers: Headers, layers: ReadAhead, progress: Progress) -> None:
        self._headers, self._layers, self._progress = headers, layers, progress
        self._shape, self._indices = headers.shape, range(len(headers))
        self._glanced = set(np.linspace(0, len(headers) - 1, _GLANCES).round())
        self._looks = list(map(self._look, self._indices, self._read(self._indices, "Reading")))
        self._brightnesses = [look.brightness for look in self._looks]
        self.task: Task = task_of(self._brightnesses)
        self.alpha: Image | None = None
        self.white = white = white_of(headers.pages, (look.peak for look in self._looks))
        if white != FULL_WHITE:
            self._brightnesses = [each * FULL_WHITE / white for each in self._brightnesses]
            layers.then(
                lambda _, layer: Layer(rescale(layer.pixels, white, FULL_WHITE), layer.alpha)
            )

    @property
    def reference(self) -> int:
        """The frame that the others are made to agree with: the middle exposure or focus."""
        is_bracket = self.task == "exposure"
        return middle_out(self._brightnesses)[0] if is_bracket else len(self._indices) // 2

    def frames(self) -> Frames:
        def load(index: int) -> Image:
            return next(self._read([index], "Fusing")).pixels

        return Frames(len(self._indices), self._shape, self._headers.dtype, load)

    def warn_if_unaligned(self) -> None:
        glances = [each for index in self._by_likeness() if (each := self._looks[index].glance)]
        if distance := misalignment(glances, self._shape):
            log.warning("The frames look unaligned, by up to %.0f pixels. Try --align.", distance)

    def align(self, motion: Motion) -> None:
        order, labels = self._by_likeness(), self._headers.labels
        images = (layer.pixels for layer in self._read(order, "Aligning"))
        alignment = Alignment(
            images,
            order,
            self.reference,
            self._shape,
            labels,
            motion,
            to_corners=self.task == "exposure",
        )
        self._layers.then(alignment.apply)
        self._shape = alignment.height, alignment.width, self._shape[2]
        log.info(
            "Aligned to %s, moving frames by up to %.1f pixels, and cropped to %dx%d.",
            *(labels[self.reference], alignment.largest_move, alignment.width, alignment.height),
        )

    def fill_transparency(self) -> None:
        if all(look.is_opaque for look in self._looks):
            return
        behind = backdrop(self._read(middle_out(self._brightnesses), "Filling in"))
        self._layers.then(lambda _, layer: Layer(patched(layer, behind)))
        self.alpha = behind.alpha

    def deghost(self) -> None:
        chosen = self.reference
        reference = self._layers[chosen].pixels

        def step(index: int, layer: Layer) -> Layer:
            return layer if index == chosen else Layer(without_ghosts(layer.pixels, reference))

        self._layers.then(step)
        log.info("Moving subjects stay where %s has them.", self._headers.labels[chosen])

    def _by_likeness(self) -> list[int]:
        return darkest_first(self._brightnesses) if self.task == "exposure" else list(self._indices)

    def _read(self, indices: Iterable[int], activity: str) -> Iterator[Layer]:
        for index in indices:
            self._progress(f"{activity} frame {index + 1} of {len(self._indices)}")
            yield self._layers[index]

    def _look(self, index: int, layer: Layer) -> _Look:
        return _Look(
            brightness(layer.pixels),
            int(layer.pixels.max()) if self._headers.pages[index].may_be_shallow else 0,
            layer.alpha is None,
            glance(layer.pixels) if index in self._glanced else None,
        )
