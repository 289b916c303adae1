"""How bright sources are, and how well exposed."""

from collections.abc import Sequence

import numpy as np

from fusekit.fuser import Stack
from fusekit.image.arrays import Image, white_level
from fusekit.typing import Floats

_GLOBAL_SIGMA = 0.2


def mean_levels(images: Sequence[Image] | Stack) -> Floats:
    """Return the mean of each image's samples, in 0..1."""
    import cv2

    sums = np.array([cv2.sumElems(image.reshape(len(image), -1))[0] for image in images])
    return sums / (images[0].size * white_level(images[0].dtype))


def darkest_first(stack: Stack) -> list[Image]:
    return [stack[index] for index in mean_levels(stack).argsort(kind="stable")]


def exposedness(local_means: Floats, image_means: Floats, local_sigma: float) -> Floats:
    """Weigh K maps of patch means by how near mid-gray they and their K whole images are."""
    whole = ((image_means - 0.5) / _GLOBAL_SIGMA)[:, None, None]
    return np.exp(-0.5 * (whole**2 + ((local_means - 0.5) / local_sigma) ** 2))
