"""The maximum intensity projection of microscopy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import ClassVar

import numpy as np

from fusekit.fuser import Stack, StreamingFuser
from fusekit.image.arrays import Image


@dataclass(frozen=True, kw_only=True)
class Maximum(StreamingFuser):
    """Keep the brightest sample of each pixel and channel: the maximum intensity projection.

    >>> fusekit.fuse([np.uint8([[1, 9]]), np.uint8([[5, 2]])], "max").tolist()
    [[5, 9]]
    """

    name: ClassVar[str] = "max"
    title: ClassVar[str] = "Maximum"
    samples: ClassVar[None] = None

    def fuse_frames(self, frames: Sequence[Image] | Stack) -> Image:
        return reduce(np.maximum, frames)
