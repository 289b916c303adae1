"""MATLAB's ``rgb2gray``, on which most classic methods and published scores rest."""

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fusekit.image.arrays import Image, white_level
from fusekit.image.color import weighted_gray
from fusekit.typing import Floats

GRAY_WEIGHTS = (0.298936021293775, 0.587043074451121, 0.114020904255103)


def gray(image: Image, dtype: DTypeLike = np.float64) -> Floats:
    """Return the gray of an H×W, H×W×1 or RGB image: an H×W plane on the image's own scale.

    >>> gray(np.uint8([[[255, 0, 0]]])).round(1)
    array([[76.2]])
    """
    return weighted_gray(image, GRAY_WEIGHTS, dtype)


def unit_gray(image: Image, dtype: DTypeLike = np.float32) -> Floats:
    """Return the gray of an image in 0..1.

    >>> unit_gray(np.uint8([[0, 255]])).tolist()
    [[0.0, 1.0]]
    """
    return gray(image, dtype) / white_level(image.dtype)


def gray8(image: Image) -> NDArray[np.uint8]:
    """Return the gray of an image on the 0..255 scale, with halves rounded up.

    >>> gray8(np.uint8([[[0, 255, 0]]])).item()
    150
    """
    return (gray(image) + 0.5).astype(np.uint8)
