"""Stacks whose frames are made when asked for, so that memory does not grow with their number."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from fusekit.image.arrays import Image
from fusekit.image.io.pages import Raster
from fusekit.threads import thread_count, thread_map

_AHEAD = 2
_CACHE_BYTES = 64 << 20


@dataclass(frozen=True, eq=False)
class Frames(Sequence[Image]):
    """A sequence of H×W×C images of one shape and dtype. Each look-up calls `load`."""

    length: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    load: Callable[[int], Image]

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Image]:
        return map(self.load, range(self.length))

    @overload
    def __getitem__(self, index: int) -> Image: ...
    @overload
    def __getitem__(self, index: slice) -> "Frames": ...
    def __getitem__(self, index: int | slice) -> "Image | Frames":
        chosen = range(self.length)[index]
        if isinstance(chosen, int):
            return self.load(chosen)
        return Frames(len(chosen), self.shape, self.dtype, lambda place: self.load(chosen[place]))


class InMemory(list[Raster]):
    """All the rasters of a stack, with the methods of `ReadAhead`."""

    def __init__(self, load: Callable[[int], Raster], length: int, on_threads: bool) -> None:
        super().__init__((thread_map if on_threads else map)(load, range(length)))

    def then(self, step: Callable[[int, Raster], Raster]) -> None:
        self[:] = [step(index, raster) for index, raster in enumerate(self)]

    def close(self) -> None:
        self.clear()


class ReadAhead:
    """Loads rasters on other threads, in the direction that they are being read in.

    It keeps the current raster and the next two, or as many small ones as fit in 64 MiB.
    """

    def __init__(self, load: Callable[[int], Raster], length: int, raster_bytes: int) -> None:
        self._load, self._length, self._last = load, length, -1
        self._capacity = max(_AHEAD + 1, _CACHE_BYTES // raster_bytes)
        self._kept: dict[int, Future[Raster]] = {}
        self._pool = ThreadPoolExecutor(min(thread_count(), _AHEAD + 1))
        self.request(0)

    def __getitem__(self, index: int) -> Raster:
        return self.request(index).result()

    def request(self, index: int) -> Future[Raster]:
        direction, self._last = 1 if index == 0 else index - self._last, index
        reach = _AHEAD if abs(direction) == 1 else 0
        for wanted in (index + step * direction for step in range(reach + 1)):
            if wanted in range(self._length) and wanted not in self._kept:
                self._make_room(index + direction)
                self._kept[wanted] = self._pool.submit(self._load, wanted)
        return self._kept[index]

    def then(self, step: Callable[[int, Raster], Raster]) -> None:
        """Pass every raster through ``step(index, raster)`` from now on."""
        load, loaded = self._load, self._kept if self._length <= self._capacity else {}

        def load_and_step(index: int) -> Raster:
            return step(index, loaded.pop(index).result() if index in loaded else load(index))

        self._load, self._kept = load_and_step, {}

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._kept.clear()

    def _make_room(self, centre: int) -> None:
        if len(self._kept) >= self._capacity:
            del self._kept[max(self._kept, key=lambda index: abs(index - centre))]
