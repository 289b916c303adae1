"""A multi-scale transform whose coarsest level is fused by sparse representation."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fusekit.options import PositiveFloat
from fusekit.typing import Floats
from fusekit_classic.focus._pursuit import matching_pursuit
from fusekit_classic.general.laplacian import Laplacian

DICTIONARY = Path(__file__).with_name("mst_sr_atoms.npy")
"""256 atoms of 8×8, from ``scripts/learn_dictionaries.py``."""

_SIDE, _STRIDE = 8, 2


@dataclass(frozen=True, kw_only=True)
class MstSr(Laplacian):
    """Fuse as `Laplacian` does, but take each coarsest patch from the source with the larger code.

    This is the authors' default variant, LP-SR, with a dictionary of our own.

    Parameters
    ----------
    levels
        Number of detail levels. Small images get fewer.
    tolerance
        Norm of the error, on 0..255, to which each patch is coded.
    task
        For ``infrared``, only the luma is fused, and the colour is the visible image's.

    References
    ----------
    Y. Liu, S. Liu, Z. Wang, "A general framework for image fusion based on multi-scale transform
    and sparse representation", Information Fusion 24, 2015.
    """

    name: ClassVar[str] = "mst_sr"
    title: ClassVar[str] = "MST-SR"
    tasks: ClassVar[tuple[str, ...]] = ("focus", "infrared")
    tolerance: PositiveFloat = 0.1

    def fuse_coarsest(self, first: Floats, second: Floats) -> Floats:
        average = super().fuse_coarsest(first, second)
        if min(average.shape) < _SIDE:
            return average
        atoms = np.load(DICTIONARY).reshape(-1, _SIDE**2).astype(float)
        windows = sliding_window_view(np.stack([first, second], 2), (_SIDE, _SIDE), (0, 1))
        total, count = np.zeros((2, *average.shape))
        for top in range(0, len(windows), _STRIDE):
            patches = self._fuse_patches(windows[top, ::_STRIDE], atoms)
            for x in range(_SIDE):
                covered = np.s_[top : top + _SIDE, x : x + _STRIDE * len(patches) : _STRIDE]
                total[covered] += patches[:, :, x].T
                count[covered] += 1
        return np.divide(total, count, out=average, where=count > 0)

    def _fuse_patches(self, pairs: Floats, atoms: Floats) -> Floats:
        """From N×2×8×8 patches, rebuild the one of each pair whose code has the larger L1 norm."""
        means = pairs.mean(axis=(2, 3), keepdims=True)
        codes = matching_pursuit(atoms, (pairs - means).reshape(-1, _SIDE**2), self.tolerance)
        codes = codes.reshape(len(pairs), 2, -1)
        winners = np.arange(len(pairs)), np.abs(codes).sum(axis=2).argmax(axis=1)
        return (codes[winners] @ atoms).reshape(-1, _SIDE, _SIDE) + means[winners]
