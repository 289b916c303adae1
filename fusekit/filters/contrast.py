"""Local contrast as the magnitude of the Laplacian."""

import numpy as np

from fusekit.filters.borders import opencv_border
from fusekit.typing import Floats


def contrast(plane: Floats) -> Floats:
    """Return ``|up + down + left + right - 4 * centre|``, with a replicated border.

    >>> contrast(np.array([[0.0, 1, 0]]))
    array([[1., 2., 1.]])
    """
    import cv2

    laplacian = cv2.Laplacian(plane, -1, borderType=opencv_border("replicate"))
    return np.abs(laplacian, out=laplacian)
