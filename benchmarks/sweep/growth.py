"""Tell how a cost grows with its input."""

from collections.abc import Iterator
from operator import le
from typing import NamedTuple

from benchmarks.sweep.stacks import Point

# Leaving the processor's caches alone can double the time for each pixel.
MOST_GROWTH = 2.5
LEAST_SECONDS = 0.01  # User time is counted in ticks.


class Taken(NamedTuple):
    """CPU time, and the peak memory of the process with its inputs."""

    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        rounded = float(f"{self.seconds:.2g}")
        seconds = f"<{LEAST_SECONDS}" if rounded < LEAST_SECONDS else f"{round(rounded, 2):g}"
        return f"{seconds} s, {self.gigabytes:.1f} GB"


Figures = dict[Point | str, Taken | str]
"""What each case took, or why that is not known."""


def _next_smaller(figures: Figures, point: Point) -> Iterator[tuple[Point, Taken, float]]:
    """Along each axis, yield the nearest smaller case, and how many times as large `point` is."""
    for axis, size in enumerate(point):
        smaller = [
            (other, taken, size / other[axis])
            for other, taken in figures.items()
            if isinstance(other, Point) and isinstance(taken, Taken) and other[axis] < size
            if sum(a != b for a, b in zip(other, point, strict=True)) == 1
        ]
        yield from sorted(smaller, key=lambda case: case[2])[:1]


def reason_to_skip(figures: Figures, point: Point, most_seconds: float) -> str:
    if (expected := _forecast(figures, point)) > most_seconds:
        return f"not run: {expected:.0f} s if linear"
    smaller = (at for at in figures if isinstance(at, Point) and all(map(le, at, point)))
    return "not run" if any(isinstance(figures[at], str) for at in smaller) else ""


def _forecast(figures: Figures, point: Point) -> float:
    """Return the seconds on the line through the two nearest smaller cases, or 0 without them."""
    forecasts = [
        near.seconds + (near.seconds - far.seconds) * (ahead - 1) / (1 - 1 / back)
        for other, near, ahead in _next_smaller(figures, point)
        for further, far, back in _next_smaller(figures, other)
        if sum(a != b for a, b in zip(further, point, strict=True)) == 1
    ]
    return min(forecasts, default=0)


def superlinear(figures: Figures, point: Point, power_of_frames: int = 1) -> Iterator[str]:
    """Describe each step up to `point` over which time or memory outgrows the input."""
    if isinstance(taken := figures[point], Taken):
        for other, before, factor in _next_smaller(figures, point):
            # Fusing in pairs takes one step less than there are frames.
            factor = max(factor, ((point.frames - 1) / (other.frames - 1)) ** power_of_frames)
            for what, new, old in zip(("time", "memory"), taken, before, strict=True):
                if (growth := new / max(old, LEAST_SECONDS) / factor) > MOST_GROWTH:
                    yield f"{growth:.1f} times the linear {what}, from {other} to {point}"
