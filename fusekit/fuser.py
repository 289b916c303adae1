"""The Fuser interface."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fusekit.image.arrays import Image
from fusekit.options import coerce_options, option_hints
from fusekit.typing import FocusMap
from fusekit.weights_header import benchmarks_behind

Stack: TypeAlias = NDArray[Any]
"""The sources as one read-only, contiguous K×H×W×C array. C is 1 for gray and 3 for RGB."""


@dataclass(frozen=True, kw_only=True)
class Fuser(ABC):
    """A fusion method. Subclass it as a frozen dataclass whose fields are its options.

    The core checks the sources, converts them to what the class attributes ask for, and converts
    the result back. Fields named ``device`` and ``task`` are filled in from the run.

    Attributes
    ----------
    name
        What users pass as ``--method``.
    title
        The name that a paper prints, if that is another.
    tasks
        The names of the tasks that the method suits.
    sources
        With ``"pair"``, `fuse` always gets two sources, and the core fuses a longer stack in
        sequence: the first two, that result with the third, and so on.
    luma_only
        If true, `fuse` gets one channel, and the core fuses the chroma.
    samples
        The stack's dtype. Floats lie in 0..1. With None, it is the deepest of the sources'.
    min_side
        The core refuses images that are narrower or lower than this.
    working_bytes
        The memory that the method takes for each pixel of each source, where that is more than
        twice the stack. Commands refuse what would not fit.
    licence
        The terms of a method whose weights are not this project's, for ``fusekit list``.
    downloads
        Whether the method fetches files on first use.
    retrained
        Whether the default weights were trained by others than the method's authors.

    Examples
    --------
    >>> class Brightest(Fuser):
    ...     name = "brightest"
    ...     def fuse(self, stack):
    ...         return stack.max(axis=0)
    >>> fusekit.fuse(np.uint8([[[1, 9]], [[5, 2]]])[..., None], Brightest).tolist()
    [[5, 9]]
    """

    name: ClassVar[str]
    title: ClassVar[str] = ""
    tasks: ClassVar[tuple[str, ...]] = ("exposure", "focus")
    sources: ClassVar[Literal["any", "pair"]] = "any"
    luma_only: ClassVar[bool] = False
    samples: ClassVar[type[np.number[Any]] | None] = np.float32
    min_side: ClassVar[int] = 1
    working_bytes: ClassVar[int] = 0
    licence: ClassVar[str] = ""
    downloads: ClassVar[bool] = False
    retrained: ClassVar[bool] = False

    def __post_init__(self) -> None:
        coerce_options(self, self.name)

    @property
    def options(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in option_hints(type(self))}

    def trained_on(self) -> tuple[str, ...]:
        """Return the data sets on whose own scenes the weights were trained. Tables mark those.

        By default they are read from any file of ``fusekit train`` that an option names.
        """
        return benchmarks_behind(self.options.values())

    def prepare(self) -> None:  # noqa: B027
        """Fetch or check what the method needs.

        A run calls this before its first job, and ``fuse`` while it decodes the first frames.
        """

    @abstractmethod
    def fuse(self, stack: Stack) -> Image:
        """Return an H×W×C or H×W image: uint8, uint16, or floats, which the core clips to 0..1."""


@dataclass(frozen=True, kw_only=True)
class FocusMapFuser(Fuser):
    """A method that decides which source is sharp at each pixel, and can show its decision.

    >>> class First(FocusMapFuser):
    ...     def fuse_and_map(self, stack):
    ...         return stack[0], np.zeros(stack.shape[1:3], int)
    """

    tasks: ClassVar[tuple[str, ...]] = ("focus",)

    @abstractmethod
    def fuse_and_map(self, stack: Stack) -> tuple[Image, FocusMap]:
        """Return the fused image, as `Fuser.fuse` does, and the focus map."""

    def fuse(self, stack: Stack) -> Image:
        return self.fuse_and_map(stack)[0]


@dataclass(frozen=True, kw_only=True)
class StreamingFuser(Fuser):
    """A method that looks at one source at a time, so that a stack of files may be of any length.

    A method whose `sources` is ``"pair"`` streams as it is.

    >>> class Average(StreamingFuser):
    ...     def fuse_frames(self, frames):
    ...         return sum(frames) / len(frames)
    """

    @abstractmethod
    def fuse_frames(self, frames: Sequence[Image] | Stack) -> Image:
        """Return the fused image, as `Fuser.fuse` does.

        Each frame is a read-only, contiguous H×W×C array, which may be decoded anew at each
        look-up. Keep few of them, and go through them in order, up or down: the next are then
        decoded in the meantime.
        """

    def fuse(self, stack: Stack) -> Image:
        return self.fuse_frames(stack)


@dataclass(frozen=True, kw_only=True)
class StreamingMapFuser(FocusMapFuser, StreamingFuser):
    """A method that streams, and can show its decision.

    >>> class Last(StreamingMapFuser):
    ...     def fuse_frames_and_map(self, frames):
    ...         return frames[-1], np.full(frames[-1].shape[:2], len(frames) - 1)
    """

    @abstractmethod
    def fuse_frames_and_map(self, frames: Sequence[Image] | Stack) -> tuple[Image, FocusMap]:
        """Take frames as `StreamingFuser.fuse_frames` does, and return the image and the map."""

    def fuse_frames(self, frames: Sequence[Image] | Stack) -> Image:
        return self.fuse_frames_and_map(frames)[0]

    def fuse_and_map(self, stack: Stack) -> tuple[Image, FocusMap]:
        return self.fuse_frames_and_map(stack)
