"""MATLAB's ``rgb2gray``, on which most classic methods and published scores rest."""

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fusekit.filters.borders import Floats
from fusekit.image.arrays import Image, white_level

GRAY_WEIGHTS = (0.298936021293775, 0.587043074451121, 0.114020904255103)


def gray(image: Image, dtype: DTypeLike = np.float64) -> Floats:
    """Return the gray of an H×W, H×W×1 or RGB image: an H×W plane on the image's own scale."""
    image = np.atleast_3d(image)
    if image.shape[2] == 1:
        return image[..., 0].astype(dtype)
    plane = np.multiply(image[..., 0], GRAY_WEIGHTS[0], dtype=dtype)
    for channel in (1, 2):
        plane += np.multiply(image[..., channel], GRAY_WEIGHTS[channel], dtype=dtype)
    return plane


def unit_gray(image: Image, dtype: DTypeLike = np.float32) -> Floats:
    """Return the gray of an image in 0..1."""
    return gray(image, dtype) / white_level(image.dtype)


def gray8(image: Image) -> NDArray[np.uint8]:
    """Return the gray of an image on the 0..255 scale, with halves rounded up."""
    return (gray(image) + 0.5).astype(np.uint8)
