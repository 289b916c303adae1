"""Rules that fuse one detail band of K sources, given as K×H×W float64.

Magnitudes that differ by no more than `tie` count as equal, and ties go to the later source.
"""

import numpy as np

from fusekit.typing import Floats


def select_strongest(bands: Floats, tie: float = 0) -> Floats:
    """Keep the coefficient of the largest magnitude."""
    magnitudes = np.abs(bands)
    fused, enough = bands[0], magnitudes.max(axis=0) - tie
    for band, magnitude in zip(bands[1:], magnitudes[1:], strict=True):
        fused = np.where(magnitude >= enough, band, fused)
    return fused


def select_consistently(bands: Floats, tie: float = 0) -> Floats:
    """Let each position vote for the largest magnitude within 3×3, and follow the 3×3 majority.

    As in Rockinger's toolbox, bands are first extended by one mirrored sample, with zero corners.

    References
    ----------
    H. Li, B. S. Manjunath, S. K. Mitra, "Multisensor image fusion using the wavelet transform",
    Graphical Models and Image Processing 57(3), 1995.
    """
    from fusekit_classic.general._selection_kernels import follow_majority

    if min(bands.shape[1:]) < 2:  # The kernel checks no bounds.
        raise ValueError(f"Bands of shape {bands.shape} are too small to mirror.")
    fused = np.empty(bands.shape[1:])
    follow_majority(np.ascontiguousarray(bands, np.float64), float(tie), fused)
    return fused
