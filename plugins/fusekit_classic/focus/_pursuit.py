"""Sparse coding of patches by orthogonal matching pursuit."""

import numpy as np

from fusekit.typing import Floats


def matching_pursuit(
    atoms: Floats, signals: Floats, tolerance: float, max_atoms: int | None = None
) -> Floats:
    """Return codes such that ``codes @ atoms`` approximates the signals.

    Atoms, of unit norm, and signals are rows. A signal takes one atom after another until the
    norm of its residual is at most `tolerance`, it has `max_atoms`, or no atom adds anything.
    """
    from fusekit_classic.focus._pursuit_kernels import pursue

    atoms, signals = (np.array(rows, float, order="C") for rows in (atoms, signals))
    codes = np.zeros((len(signals), len(atoms)))
    pursue(atoms, signals, float(tolerance), max_atoms or atoms.shape[1], codes)
    return codes
