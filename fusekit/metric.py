"""The Metric interface, and the decorator that turns a formula into a metric."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, Protocol, TypeAlias, cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from fusekit.errors import InputError, NotApplicableError, PluginError
from fusekit.image.arrays import require_same_size, size_text
from fusekit.picture import Color, Picture, planes, whole

Better: TypeAlias = Literal["higher", "lower", "zero"]
"""Which scores are better: high ones, low ones, or those nearest to zero."""

Sources: TypeAlias = Literal["any", "pair", "none", "truth", "map", "boundary"]
"""What the fused image is compared with: two or more sources, two, nothing, or a ground truth.

With "map", a method's focus map is compared with the true one instead. With "boundary", the fused
image gets the ground truth and the true map.
"""

Formula: TypeAlias = Callable[[Picture, Sequence[Picture]], float]
"""The score of one plane of the fused image, given the same plane of each source."""

# The fewest and the most sources, and how to say so.
_SOURCE_COUNTS = {
    "any": (2, math.inf, "two or more sources"),
    "pair": (2, 2, "exactly two sources"),
    "none": (0, math.inf, "any number of sources, which it ignores"),
    "truth": (1, 1, "the ground truth as its only source"),
    "map": (1, 1, "the true focus map as its only source"),
    "boundary": (2, 2, "the ground truth and the true focus map as its sources"),
}

_USAGE = """
Parameters
----------
fused
    H×W or H×W×3 (RGB): uint8, uint16, or float in 0..1. It is rounded to {bits} bits.
sources
    A list of images of the same size. This metric takes {sources}.
color
    Score RGB as the mean of its "channels", as "gray", or with the channels "side_by_side".

Returns
-------
float
    From {low:g} to {high:g}, or NaN where it is undefined. {better} is better.
"""


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A score for a fused image. Make one with the `metric` decorator.

    Parameters
    ----------
    name
        The id by which commands and suites ask for it.
    title
        The name that a paper prints, if that is another. ``_{…}`` and ``^{…}`` lower and raise
        text, as in ``Q^{AB/F}``.
    formula
        Scores one plane. It gets gray pictures of one size, and no sources if it takes "none".
        The first line of its docstring is the metric's `summary`.
    better, sources
        See `Better` and `Sources`.
    bounds
        No score lies outside this range.
    min_side
        The shortest side, in pixels, that the formula can score.
    citation
        Who defined it.
    prefers_gray
        Whether the "channels" rule scores gray instead, because the definition says so.
    keeps_depth
        Whether the formula takes images of more than 8 bits unrounded, as floats in 0..255.
    keeps_color
        Whether the formula takes whole H×W×3 pictures, once, in place of each plane in turn. A gray
        picture, and any under the "gray" rule, comes with three equal channels.
    working_bytes
        The memory that the formula takes for each pixel. Commands refuse what would not fit.

    Examples
    --------
    >>> area = Metric(name="area", formula=lambda fused, _: fused.pixels.size, better="lower")
    >>> area.score(picture := Picture(np.eye(2), "fused"), [picture, picture])
    4.0
    """

    name: str
    title: str = ""
    formula: Formula
    better: Better
    sources: Sources = "any"
    bounds: tuple[float, float] = (-math.inf, math.inf)
    min_side: int = 1
    citation: str = ""
    prefers_gray: bool = False
    keeps_depth: bool = False
    keeps_color: bool = False
    working_bytes: int = 24

    def __post_init__(self) -> None:
        for field, choices in (("better", get_args(Better)), ("sources", get_args(Sources))):
            if (value := getattr(self, field)) not in choices:
                raise PluginError(
                    f"Metric {self.name} has {field}={value!r}. Use one of: {', '.join(choices)}."
                )

    @property
    def summary(self) -> str:
        return (self.formula.__doc__ or "").strip().partition("\n")[0]

    def score(self, fused: Picture, sources: Sequence[Picture], color: Color = "channels") -> float:
        """Check the pictures and score them under a colour rule. An undefined score is NaN.

        Raises
        ------
        NotApplicableError
            If the metric does not take this many sources, or an image this small.
        InputError
            If the sizes differ or the colour rule is unknown.
        """
        scores = [part() for part in self.parts(fused, sources, color)]
        return sum(scores) / len(scores)

    def parts(
        self, fused: Picture, sources: Sequence[Picture], color: Color
    ) -> list[Callable[[], float]]:
        """Check as `score` does, and return a call for each plane. The score is their mean."""
        pictures = [fused, *sources]
        require_same_size([each.pixels for each in pictures], [each.label for each in pictures])
        self.require_applicable(fused, len(sources))
        if self.keeps_depth:
            pictures = [picture.unrounded() for picture in pictures]
        if self.prefers_gray and color == "channels":
            color = "gray"
        groups = [whole(pictures, color)] if self.keeps_color else planes(pictures, color)
        return [partial(self._score_plane, *group) for group in groups]

    def _score_plane(self, fused: Picture, *sources: Picture) -> float:
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(self.formula(fused, () if self.sources == "none" else list(sources)))

    def require_applicable(self, fused: Picture, source_count: int) -> None:
        """Raise `NotApplicableError` unless it takes so many sources, and an image this size."""
        fewest, most, wanted = _SOURCE_COUNTS[self.sources]
        if not fewest <= source_count <= most:
            raise NotApplicableError(f"{self.name} takes {wanted}, but got {source_count}.")
        if min(fused.pixels.shape[:2]) < self.min_side:
            raise NotApplicableError(
                f"{fused.label} is {size_text(fused.pixels)}, which is too small: "
                f"{self.name} needs at least {self.min_side} pixels on each side."
            )


class MetricFunction(Protocol):
    """A plain function that scores arrays, and carries its `Metric`."""

    __name__: str
    metric: Metric

    def __call__(
        self, fused: ArrayLike, sources: Iterable[ArrayLike] = (), color: Color = "channels"
    ) -> float: ...


def metric(
    *,
    better: Better,
    name: str | None = None,
    title: str = "",
    sources: Sources = "any",
    bounds: tuple[float, float] = (-math.inf, math.inf),
    min_side: int = 1,
    citation: str = "",
    prefers_gray: bool = False,
    keeps_depth: bool = False,
    keeps_color: bool = False,
    working_bytes: int = Metric.working_bytes,
) -> Callable[[Formula], MetricFunction]:
    """Turn a formula on pictures into a function ``f(fused, sources, color="channels")`` on arrays.

    The options are those of `Metric`; `name` defaults to the formula's. A plugin registers
    ``f.metric``.

    Examples
    --------
    >>> @metric(better="higher", sources="none", bounds=(0, 255))
    ... def brightness(fused, sources):
    ...     "Mean gray level."
    ...     return fused.pixels.mean()
    >>> brightness(np.ones((4, 4)))
    255.0
    """

    def decorate(formula: Formula) -> MetricFunction:
        declared = Metric(
            name=name or formula.__name__,
            title=title,
            formula=formula,
            better=better,
            sources=sources,
            bounds=bounds,
            min_side=min_side,
            citation=citation,
            prefers_gray=prefers_gray,
            keeps_depth=keeps_depth,
            keeps_color=keeps_color,
            working_bytes=working_bytes,
        )
        return _as_function(declared)

    return decorate


def as_pictures(fused: ArrayLike, sources: Iterable[ArrayLike]) -> tuple[Picture, list[Picture]]:
    """Check and label the arrays that a caller passed."""
    picture = Picture(fused, "the fused image")
    if not isinstance(sources, Iterable) or getattr(sources, "shape", ()) == picture.pixels.shape:
        raise InputError("sources must be a list of images, such as [dark, bright].")
    return picture, [Picture(image, f"source {n}") for n, image in enumerate(sources, start=1)]


def _as_function(declared: Metric) -> MetricFunction:
    def score(fused: ArrayLike, sources: Iterable[ArrayLike], color: Color = "channels") -> float:
        return declared.score(*as_pictures(fused, sources), color)

    if declared.sources == "none":
        score.__defaults__ = ((), "channels")
    # Not functools.wraps, which would also show the formula's signature.
    for attribute in ("__module__", "__name__", "__qualname__"):
        setattr(score, attribute, getattr(declared.formula, attribute))
    score.__doc__ = _documentation(declared)
    function = cast(MetricFunction, score)
    function.metric = declared
    # Pickle finds a function by its name, and the formula's own now belongs to the wrapper.
    declared.formula.__qualname__ += ".metric.formula"
    return function


def _documentation(declared: Metric) -> str:
    usage = _USAGE.format(
        sources=_SOURCE_COUNTS[declared.sources][2],
        bits=16 if declared.keeps_depth else 8,
        low=declared.bounds[0],
        high=declared.bounds[1],
        better="Nearer 0" if declared.better == "zero" else declared.better.capitalize(),
    )
    references = f"\nReferences\n----------\n{declared.citation}\n" if declared.citation else ""
    return f"{inspect.getdoc(declared.formula) or declared.name}\n{usage}{references}"
