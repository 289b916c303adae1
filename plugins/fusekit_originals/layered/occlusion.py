"""Make what is near and sharp hide what is behind it.

The network hedges where it is unsure, which lets a busy background show through a twig.
"""

import cv2
import numpy as np

from fusekit.jit import kernel
from fusekit.typing import Plane
from fusekit_originals.layered.cells import CELL, pooled
from fusekit_originals.layered.clues import Clues, gains

_AROUND = 7, 7  # In cells.
_SURE_NEARNESS, _THIN = 0.06, 0.12
_SOME_BLUR, _WIDE_BLUR = 8, 12  # Radii. Little is seen through less, and outlines are unsure.
_OUTLINE_WEIGHT, _SURE_LEAD, _SURE_LOGIT = 1.6, 0.3, 4.0


def make_opaque(outputs: Plane, clues: Clues) -> None:
    """Change the network's outputs, so that the nearer frame has its objects to itself."""
    if clues.radius.max() <= _SOME_BLUR:
        return
    # The network unveils the farther frame, by the term that the nearer one does not explain.
    # And a thin thing is more likely than a thin gap, so the frame with less lead is the nearer.
    cells = pooled(outputs)
    unveiling = cells[..., 2] - cells[..., 1]
    nearness = cv2.blur(unveiling - _THIN * np.subtract(*gains(cells)), _AROUND) / _SURE_NEARNESS
    is_wide = ((clues.radius - _SOME_BLUR) / (_WIDE_BLUR - _SOME_BLUR)).clip(0, 1)
    for sign, outline in zip((1, -1), clues.outlines, strict=True):
        sureness = cv2.resize((sign * nearness).clip(0, 1) * is_wide, None, fx=CELL, fy=CELL)
        solid = cv2.morphologyEx(outline, cv2.MORPH_OPEN, None)
        _take_frame(outputs, sign, sureness, solid)


@kernel(fastmath=True)
def _take_frame(outputs: Plane, sign: int, sureness: Plane, outline: Plane) -> None:
    """Move to the weights that give exactly the first frame, or with a `sign` of −1 the second."""
    for row in range(outputs.shape[0]):
        for column in range(outputs.shape[1]):
            if sureness[row, column] > 0:
                weights = outputs[row, column]
                lead = sign * (2 * weights[0] + weights[1] + weights[3] - weights[2] - weights[4])
                lead += _OUTLINE_WEIGHT * (outline[row, column] - 0.5)
                share = sureness[row, column] * min(max(lead / _SURE_LEAD, 0), 1)
                for term in range(len(weights)):
                    weights[term] *= 1 - share
                weights[0] += share * sign / 2
                weights[-1] += share * sign * _SURE_LOGIT
