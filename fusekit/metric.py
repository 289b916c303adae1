"""The Metric interface."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from fusekit.picture import Color, Picture


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A score for a fused image."""

    name: str
    formula: Callable[[Picture, Sequence[Picture]], float]
    better: Literal["higher", "lower", "zero"]
    sources: Literal["any", "pair", "none", "truth"] = "any"
    min_side: int = 1

    @property
    def summary(self) -> str:
        return (self.formula.__doc__ or "").strip().partition("\n")[0]

    def score(self, fused: Picture, sources: Sequence[Picture], color: Color = "channels") -> float:
        raise NotImplementedError
