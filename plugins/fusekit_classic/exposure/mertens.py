"""Exposure fusion."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, ClassVar, TypeAlias

import numpy as np

from fusekit.filters import GRAY_WEIGHTS, over_rows, pyramid_blend
from fusekit.filters.blend import Weight
from fusekit.fuser import Stack, StreamingFuser
from fusekit.image.arrays import Image, white_level
from fusekit.options import Between
from fusekit_classic.exposure.tiled_blend import tiled_blend

Exponent: TypeAlias = Annotated[float, Between(0, 10)]


@dataclass(frozen=True, kw_only=True)
class Mertens(StreamingFuser):
    """Blend pyramids by contrast, saturation and well-exposedness.

    This follows the authors' MATLAB code, from which OpenCV's ``MergeMertens`` differs. That code
    averages gray sources, since they have no saturation. Here gray sources leave it out.

    Parameters
    ----------
    contrast
        Exponent of the magnitude of the gray Laplacian. 0 leaves a measure out.
    saturation
        Exponent of the standard deviation of R, G and B.
    exposure
        Exponent of the closeness to mid-gray.

    References
    ----------
    T. Mertens, J. Kautz, F. Van Reeth, "Exposure fusion", Pacific Graphics, 2007.
    """

    name: ClassVar[str] = "mertens"
    title: ClassVar[str] = "Mertens"
    tasks: ClassVar[tuple[str, ...]] = ("exposure",)
    samples: ClassVar[None] = None
    contrast: Exponent = 1.0
    saturation: Exponent = 1.0
    exposure: Exponent = 1.0

    def prepare(self) -> None:
        """Load the kernels, which takes as long as decoding a bracket and can overlap with that."""
        stack = np.zeros((2, 16, 16, 3), np.uint8)
        stack.flags.writeable = False
        self.fuse_frames(stack)

    def fuse(self, stack: Stack) -> Image:
        weigh = self._suited_to(stack).weigh
        return pyramid_blend(stack, lambda index, out: weigh(stack[index], out), _levels(stack[0]))

    def fuse_frames(self, frames: Sequence[Image] | Stack) -> Image:
        return tiled_blend(frames, self._suited_to(frames).weigh, _levels(frames[0]))

    def _suited_to(self, frames: Sequence[Image] | Stack) -> "Mertens":
        """Weigh gray that is stored as RGB as one channel is, whose exposure counts only once."""
        if all(map(_is_gray_as_rgb, frames)):
            return replace(self, saturation=0, exposure=self.exposure / 3)
        return self

    def weigh(self, source: Image, out: Weight) -> None:
        """Fill an H×W plane with the product of one H×W×C source's measures, plus 1e-12."""
        from fusekit_classic.exposure._mertens_kernels import weigh_rows

        samples, white = source.reshape(len(source), -1), white_level(source.dtype)
        gray = tuple(map(np.float32, GRAY_WEIGHTS))
        exponents = tuple(map(np.float32, (self.contrast, self.saturation, self.exposure)))
        rows = partial(weigh_rows, samples, white, gray, exponents, out)
        over_rows(rows, len(source), 2 * source.size)


def _is_gray_as_rgb(image: Image) -> bool:
    # Row by row, so that a colour image is known at once.
    return image.shape[2] == 3 and all((row == row[:, :1]).all() for row in image)


def _levels(image: Image) -> int:
    return max(int(np.log2(min(image.shape[:2]))), 1)
