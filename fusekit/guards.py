"""Catch a third party's method or metric that changes its inputs, before that spreads.

The read-only flag is not enough: NumPy lets it be unset, and `torch.from_numpy` ignores it. Our own
plugins are spared the cost, since `fusekit.testing` puts them under the same guards.
"""

import math
import weakref
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import cache
from importlib.metadata import distribution
from typing import Any

import numpy as np

from fusekit.blame import blaming, explaining
from fusekit.errors import PluginError
from fusekit.fuser import Fuser
from fusekit.image.arrays import Image
from fusekit.metric import Metric
from fusekit.picture import Color, Picture

DISTRIBUTION = "fusekit-imaging"

_CHECKSUMMED_ROWS = np.s_[::32]
_trusting = ContextVar("trusting", default=True)


def is_built_in(definition: Any) -> bool:
    """Tell whether a class or function belongs to a plugin that ships with fusekit."""
    return getattr(definition, "__module__", "").partition(".")[0] in _built_in_packages()


@cache
def _built_in_packages() -> set[str]:
    points = distribution(DISTRIBUTION).entry_points.select(group="fusekit")
    return {point.module.partition(".")[0] for point in points} - {"fusekit"}


@contextmanager
def trusting_no_method() -> Iterator[None]:
    token = _trusting.set(False)
    try:
        yield
    finally:
        _trusting.reset(token)


def _is_trusted(fuser: Fuser) -> bool:
    return _trusting.get() and is_built_in(type(fuser))


@contextmanager
def watching_stack(fuser: Fuser, stack: Image) -> Iterator[None]:
    """Raise if a method changes its own copy of the sources."""
    watched = [] if _is_trusted(fuser) else list(stack)
    before = list(map(_fingerprint, watched))
    with explaining(fuser.name):
        yield
    if list(map(_fingerprint, watched)) != before:
        raise _changed(fuser.name, "sources")


@contextmanager
def lending_frames(fuser: Fuser) -> Iterator[Callable[[Image], Image]]:
    """Yield a function that copies a frame for a method, and raise if it changes any copy.

    A copy is checked when the method lets go of it, so that a long stack takes no more memory.
    """
    checks, is_intact = [], []

    def lend(frame: Image) -> Image:
        memory, shape, dtype = bytearray(frame.data), frame.shape, frame.dtype
        lent, before = np.ndarray(shape, dtype, memory), _fingerprint(frame)

        def check() -> None:
            is_intact.append(_fingerprint(np.ndarray(shape, dtype, memory)) == before)

        checks.append(weakref.finalize(lent, check))
        return lent

    with explaining(fuser.name):
        yield np.ndarray.view if _is_trusted(fuser) else lend
    for check in checks:
        check()
    if not all(is_intact):
        raise _changed(fuser.name, "sources")


def _fingerprint(frame: Image) -> tuple[bytes, int]:
    """Sum each row, which is as fast as reading it. A checksum of some catches a reordering."""
    rows = frame.reshape(len(frame), -1).view(np.uint8)
    words = rows.view(f"u{math.gcd(rows.shape[1], 8)}")
    sums = words.sum(axis=1, dtype=words.dtype)
    return sums.tobytes(), zlib.crc32(rows[_CHECKSUMMED_ROWS].tobytes())


def guard_metric(metric: Metric) -> Metric:
    is_exposed = type(metric) is Metric and not is_built_in(metric.formula)
    return _GuardedMetric(**vars(metric)) if is_exposed else metric


class _GuardedMetric(Metric):
    """Scores copies of the pictures, since every other metric and method shares the originals."""

    def score(self, fused: Picture, sources: Sequence[Picture], color: Color = "channels") -> float:
        return Metric.score(replace(self, formula=self._score_copies), fused, sources, color)

    def _score_copies(self, fused: Picture, sources: Sequence[Picture]) -> float:
        name, originals = f"The metric {self.name}", [fused, *sources]
        copies = [picture.cached(_copy_for, self.name) for picture in originals]
        try:
            with blaming(name), explaining(name):
                value = self.formula(copies[0], copies[1:])
        finally:
            restored = list(map(_restore, copies, originals))
        if any(restored):
            raise _changed(name, "pictures")
        return _as_score(value, name)


def _copy_for(picture: Picture, _metric: str = "") -> Picture:
    return picture.derive(picture.pixels.copy())


def _restore(copy: Picture, original: Picture) -> bool:
    """Undo a change to a copy and forget its features. Return whether there was one."""
    if is_changed := not np.array_equal(copy.pixels, original.pixels):
        vars(copy).update(vars(_copy_for(original)))
    return is_changed


def _as_score(value: Any, name: str) -> float:
    shape = tuple(getattr(value, "shape", ()))
    if math.prod(shape) == 1 and hasattr(value, "__float__"):
        return float(value.item() if shape else value)
    found = f"shape {shape}" if shape else type(value).__name__
    raise PluginError(f"{name} returned {found}, not one number.")


def _changed(name: str, inputs: str) -> PluginError:
    return PluginError(
        f"{name} changed its {inputs}, which are read-only. Work on a copy: "
        "torch.from_numpy and an array's views share its memory."
    )
