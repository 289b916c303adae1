"""Orthogonal matching pursuit, with the least-squares fit kept up by Gram-Schmidt."""

import math

import numpy as np

from fusekit.jit import kernel
from fusekit.typing import Floats

_DEPENDENT = 1e-7  # An atom this close to the span of those in use adds only rounding noise.


@kernel(fastmath={"reassoc", "contract"})
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@kernel
def _remove(vector: Floats, direction: Floats) -> float:
    """Take a unit direction's component out of a vector, and return its size."""
    size = _dot(vector, direction)
    for i in range(len(vector)):
        vector[i] -= size * direction[i]
    return size


@kernel
def pursue(
    atoms: Floats, residuals: Floats, tolerance: float, max_atoms: int, codes: Floats
) -> None:
    """Fill the codes. `residuals` comes in as the signals."""
    length = atoms.shape[1]
    basis, triangle = np.empty((max_atoms, length)), np.empty((max_atoms, max_atoms))
    sizes, chosen = np.empty(max_atoms), np.empty(max_atoms, np.intp)
    for signal in range(len(residuals)):
        residual, used = residuals[signal], 0
        while used < max_atoms and math.sqrt(_dot(residual, residual)) > tolerance:
            strongest = -1.0
            for atom in range(len(atoms)):
                correlation = abs(_dot(atoms[atom], residual))
                if correlation > strongest:
                    strongest, chosen[used] = correlation, atom
            direction = basis[used]
            for i in range(length):
                direction[i] = atoms[chosen[used], i]
            for earlier in range(used):
                triangle[earlier, used] = _remove(direction, basis[earlier])
            triangle[used, used] = math.sqrt(_dot(direction, direction))
            if triangle[used, used] < _DEPENDENT:
                break
            for i in range(length):
                direction[i] /= triangle[used, used]
            sizes[used] = _remove(residual, direction)
            used += 1
        for row in range(used - 1, -1, -1):
            for later in range(row + 1, used):
                sizes[row] -= triangle[row, later] * sizes[later]
            sizes[row] /= triangle[row, row]
            codes[signal, chosen[row]] = sizes[row]
