"""Small copies of frames, on which a stack is judged."""

from math import ceil

import numpy as np

from fusekit.image.arrays import Image

_LONGEST_SIDE = 768


def reduction(shape: tuple[int, ...]) -> int:
    """Return how many pixels of a frame go to one of its thumbnail, each way."""
    return min(ceil(max(shape[:2]) / _LONGEST_SIDE), *shape[:2])


def thumbnail(image: Image) -> Image:
    """Reduce an H×W×C image to at most 768 pixels a side. A small one is returned as it is."""
    import cv2

    if (factor := reduction(image.shape)) == 1:
        return image
    height, width = (side // factor for side in image.shape[:2])
    image = image[: height * factor, : width * factor]
    if factor > 4:  # Sixteen samples a pixel are enough, and far quicker than all.
        image = cv2.resize(image, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return np.atleast_3d(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA))
