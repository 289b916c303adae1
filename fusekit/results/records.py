"""What a run records about each fusion and each score."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

Status: TypeAlias = Literal["ok", "undefined", "not_applicable", "failed", "not_run"]
STATUSES: tuple[Status, ...] = get_args(Status)


class Score(NamedTuple):
    """One metric on one fused image. The value is NaN unless the status is ``ok``."""

    status: Status
    value: float = math.nan
    error: str = ""


class FusionRecord(NamedTuple):
    """One method on one scene: its time and the sha256 of its file, or why there is none.

    An image that another program made has no time, and the sha256 of its file as its `origin`.
    """

    seconds: float = math.nan
    checksum: str = ""
    error: str = ""
    origin: str = ""


class Cost(NamedTuple):
    """The size of a method's network and its work on a standard input. None is unknown."""

    parameters: int | None
    multiply_adds: int | None


class Outcome(NamedTuple):
    """What a job brings back.

    Attributes
    ----------
    fusion
        None if the job only scored a saved image.
    offline
        Whether the method failed for want of a download.
    cost
        Of the method, if the job was to measure it.
    """

    fusion: FusionRecord | None
    scores: dict[str, Score]
    offline: bool = False
    cost: Cost | None = None

    def with_errors(self, edit: Callable[[str], str]) -> "Outcome":
        """Return this with each error message edited."""

        def edited(record: Any) -> Any:
            return record._replace(error=edit(record.error)) if record and record.error else record

        scores = {metric: edited(score) for metric, score in self.scores.items()}
        return self._replace(fusion=edited(self.fusion), scores=scores)


def abridged(names: Sequence[str]) -> str:
    """List names for a message: all of a few, or the first of many."""
    if len(names) <= 12:
        return ", ".join(names)
    return f"{', '.join(names[:10])} and {len(names) - 10} more"
