"""The baseline that every method should beat."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fusekit.fuser import Fuser, Stack
from fusekit.image.arrays import Image, white_level


@dataclass(frozen=True, kw_only=True)
class Mean(Fuser):
    """Average the sources.

    Integer sources are averaged exactly, and halves round down, so a pair gives (A + B) // 2.

    Parameters
    ----------
    stretch
        Map the darkest sample to black and the brightest to white, as TransMEF does. Integer
        results are then truncated, like those of TransMEF's release. A flat result stays as it is.
    """

    name: ClassVar[str] = "mean"
    title: ClassVar[str] = "Mean"
    tasks: ClassVar[tuple[str, ...]] = ("exposure", "focus", "infrared")
    samples: ClassVar[None] = None
    stretch: bool = False

    def fuse(self, stack: Stack) -> Image:
        count, exact = len(stack), stack.dtype.kind == "u"
        total = stack.sum(axis=0, dtype=np.uint32 if exact else None)
        if self.stretch and (span := total.max() - (low := total.min())):
            if not exact:
                return (total - low) / span
            table = np.arange(int(span) + 1) * white_level(stack.dtype) // int(span)
            return table.astype(stack.dtype)[total - low]
        return ((total + (count - 1) // 2) // count).astype(stack.dtype) if exact else total / count
