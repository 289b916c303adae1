"""Fusion by convolutional sparse representation."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import scipy

from fusekit.filters import Mask, box_sum
from fusekit.fuser import Stack
from fusekit.image.arrays import Image
from fusekit.options import NonNegativeInt, PositiveFloat, PositiveInt
from fusekit.typing import Floats, FocusMap
from fusekit_classic.focus._convolutional import sparse_maps, synthesize
from fusekit_classic.focus._pairs import Levels, PairMapFuser, focus_map, quantize

DICTIONARY = Path(__file__).with_name("csr_filters.npy")
"""32 filters of 8×8, from ``scripts/learn_dictionaries.py``."""

_SMOOTHNESS, _PADDING = 5, 16


@dataclass(frozen=True, kw_only=True)
class Csr(PairMapFuser):
    """Code the detail of each source with learned filters, and keep the more active code.

    Each channel is fused on its own, and the focus map follows their majority. The filters are
    our own. As in the authors' program, the coding is lossy, and the decision is not shifted back
    to the centre of the filters.

    Parameters
    ----------
    sparsity
        Weight λ of the L1 norm. A larger one loses more fine detail.
    radius
        Radius in pixels of the window over which activity is pooled.
    max_iterations
        The most iterations that the solver may take. Time grows in proportion.

    References
    ----------
    Y. Liu, X. Chen, R. K. Ward, Z. J. Wang, "Image fusion with convolutional sparse
    representation", IEEE Signal Processing Letters 23(12), 2016.
    """

    name: ClassVar[str] = "csr"
    title: ClassVar[str] = "CSR"
    min_side: ClassVar[int] = 8
    working_bytes: ClassVar[int] = 170
    sparsity: PositiveFloat = 0.01
    radius: NonNegativeInt = 9
    max_iterations: PositiveInt = 500

    def fuse_and_map(self, stack: Stack) -> tuple[Image, FocusMap]:
        filters = np.load(DICTIONARY)
        results = [self._fuse_channel(pair, filters) for pair in np.moveaxis(stack, 3, 0)]
        channels, decisions = zip(*results, strict=True)
        return np.dstack(channels), focus_map(np.mean(decisions, axis=0))

    def _fuse_channel(self, pair: Levels, filters: Floats) -> tuple[Levels, Mask]:
        bases = [base_layer(plane / 255) for plane in pair]
        first, second = (
            sparse_maps(filters, plane / 255 - base, self.sparsity, self.max_iterations)
            for plane, base in zip(pair, bases, strict=True)
        )
        first_wins = self._activity(first) > self._activity(second)
        np.copyto(second, first, where=first_wins[:, None])
        fused = np.where(first_wins, *bases) + synthesize(filters, second)
        return quantize(255 * fused), first_wins

    def _activity(self, maps: Floats) -> Floats:
        return box_sum(np.array([np.abs(row).sum(axis=0) for row in maps], float), self.radius)


def base_layer(plane: Floats) -> Floats:
    """Smooth a plane by penalising its squared gradient."""
    padded = np.pad(plane, _PADDING, "symmetric")
    down, across = scipy.fft.fftfreq(padded.shape[0]), scipy.fft.rfftfreq(padded.shape[1])
    roughness = 4 - 2 * np.cos(2 * np.pi * down)[:, None] - 2 * np.cos(2 * np.pi * across)
    smooth = scipy.fft.irfft2(scipy.fft.rfft2(padded) / (1 + _SMOOTHNESS * roughness), padded.shape)
    return smooth[_PADDING:-_PADDING, _PADDING:-_PADDING]
