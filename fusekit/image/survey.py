"""What a first look at the frames tells: their kind of stack, and which should lead the others."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from fusekit.image.arrays import Image
from fusekit.image.color import luma
from fusekit.image.tones import sparse

_SAMPLES = 30_000
_HALF_A_STOP = 1.17  # The ratio of gamma-encoded values.


def brightness(image: Image) -> float:
    return float(luma(sparse(image, _SAMPLES)).mean())


def task_of(brightnesses: Sequence[float]) -> Literal["exposure", "focus"]:
    """Tell a bracket from a focus stack: blur keeps the mean brightness, and exposure does not."""
    return "exposure" if max(brightnesses) > _HALF_A_STOP * min(brightnesses) else "focus"


def darkest_first(brightnesses: Sequence[float]) -> list[int]:
    return np.argsort(brightnesses, kind="stable").tolist()


def middle_out(brightnesses: Sequence[float]) -> list[int]:
    """Order the frames from the middle exposure outwards. Of two, the better exposed leads."""
    order = darkest_first(brightnesses)

    def remoteness(rank: int) -> tuple[float, float]:
        return abs(rank - (len(order) - 1) / 2), abs(brightnesses[order[rank]] - 0.5)

    return [order[rank] for rank in sorted(range(len(order)), key=remoteness)]
