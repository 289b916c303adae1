"""Find the outline of a thin foreground, through whose blur the background is seen sharp.

In the terms of `clues`, let D be the foreground's contrast against the blurred background in N. It
is 0 wherever there is no foreground. In linear light, ``N − k∗R`` is close to ``D − k∗k∗D``: the
foreground, in a halo of the opposite colour. The halo is estimated from whatever stands out, and
taken away, a few times over.
"""

import cv2
import numpy as np

from fusekit.typing import Plane
from fusekit_originals.layered._clue_kernels import mark_prominent
from fusekit_originals.layered.cells import CELL, pooled

_ROUNDS = 4
_HALO = 9, 9  # In cells. Twice this box is about twice a disc of 20 pixels.


def prominence(unexplained: Plane) -> Plane:
    """Return how far each pixel of H×W×3 ``N − k∗R`` stands out from those around, from 0 to 1."""
    cells = pooled(unexplained)
    halo = np.zeros_like(cells)
    for _ in range(_ROUNDS):
        contrast = cells + halo
        power = _spread(cv2.transform(contrast * contrast, np.ones((1, 3))))
        halo = _spread(contrast * _marked(cells, halo, power, 1)[..., None])
    return _marked(unexplained, halo, power, CELL)


def _spread(cells: Plane) -> Plane:
    return cv2.blur(cv2.blur(cells, _HALO), _HALO)


def _marked(unexplained: Plane, halo: Plane, power: Plane, cell: int) -> Plane:
    out = np.empty(unexplained.shape[:2], np.float32)
    mark_prominent(unexplained, halo, power, cell, out)
    return out
