"""What a run records about each fusion and each score."""

import math
from typing import Literal, NamedTuple, TypeAlias

Status: TypeAlias = Literal["ok", "undefined", "not_applicable", "failed", "not_run"]


class Score(NamedTuple):
    """One metric on one fused image. The value is NaN unless the status is ``ok``."""

    status: Status
    value: float = math.nan
    error: str = ""


class FusionRecord(NamedTuple):
    """One method on one scene: its time and the sha256 of its file, or why there is none."""

    seconds: float = 0.0
    checksum: str = ""
    error: str = ""


class Outcome(NamedTuple):
    """What a job brings back.

    Attributes
    ----------
    fusion
        None if the job only scored a saved image.
    offline
        Whether the method failed for want of a download.
    """

    fusion: FusionRecord | None
    scores: dict[str, Score]
    offline: bool = False
