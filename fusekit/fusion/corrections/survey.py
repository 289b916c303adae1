"""How bright the frames are, and so which should lead the others."""

from collections.abc import Sequence

import numpy as np

from fusekit.image.arrays import Image
from fusekit.image.color import luma
from fusekit.image.tones import sparse

_SAMPLES = 30_000


def brightness(image: Image) -> float:
    return float(luma(sparse(image, _SAMPLES)).mean())


def darkest_first(brightnesses: Sequence[float]) -> list[int]:
    return np.argsort(brightnesses, kind="stable").tolist()


def middle_out(brightnesses: Sequence[float]) -> list[int]:
    """Order the frames from the middle exposure outwards. Of two, the better exposed leads."""
    order = darkest_first(brightnesses)

    def remoteness(rank: int) -> tuple[float, float]:
        return abs(rank - (len(order) - 1) / 2), abs(brightnesses[order[rank]] - 0.5)

    return [order[rank] for rank in sorted(range(len(order)), key=remoteness)]
