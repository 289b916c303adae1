"""Local contrast as the magnitude of the Laplacian."""

import numpy as np

from fusekit.filters.borders import Floats, opencv_border


def contrast(plane: Floats) -> Floats:
    """Return ``|up + down + left + right - 4 * centre|``, with a replicated border."""
    import cv2

    laplacian = cv2.Laplacian(plane, -1, borderType=opencv_border("replicate"))
    return np.abs(laplacian, out=laplacian)
