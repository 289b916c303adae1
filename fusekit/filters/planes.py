"""Images as C×H×W float planes, on which NumPy broadcasts a weight map at full speed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fusekit.image.arrays import Image, white_level
from fusekit.typing import Floats


def to_planes(images: Image, dtype: DTypeLike = np.float64) -> Floats:
    """Split an H×W×C image, or a stack of them, into planes. Samples keep their scale.

    >>> to_planes(np.zeros((4, 5, 3))).shape
    (3, 4, 5)
    """
    return np.moveaxis(images, -1, -3).astype(dtype, order="C")


def from_planes(planes: Floats, dtype: DTypeLike) -> Image:
    """Undo `to_planes`, whose result it overwrites. It clips, and integers round halves up.

    >>> from_planes(np.array([[[0.5]], [[-3]], [[300]]]), np.uint8).tolist()
    [[[1, 0, 255]]]
    """
    white = white_level(dtype)
    if white > 1:
        planes += 0.5
    image = np.empty((*planes.shape[1:], len(planes)), dtype)
    for channel, plane in enumerate(planes.clip(0, white, out=planes)):
        image[..., channel] = plane
    return image


def channel_sum(image: Image) -> Floats:
    """Add up the channels of an H×W×C image, several times as fast as ``sum(axis=2)``.

    >>> channel_sum(np.uint8([[[200, 100, 50]]]))
    array([[350.]])
    """
    total = image[..., 0].astype(np.float64)
    for channel in range(1, image.shape[2]):
        total += image[..., channel]
    return total


def first_greatest(planes: Sequence[Floats] | Floats) -> NDArray[np.uint16]:
    """Return ``argmax(axis=0)``, which NumPy is slow at for a few large planes.

    >>> first_greatest(np.array([[[1.0, 2]], [[3, 2]]])).tolist()
    [[1, 0]]
    """
    best, winners = planes[0], np.zeros(planes[0].shape, np.uint16)
    for index in range(1, len(planes)):
        np.maximum(winners, (planes[index] > best) * np.uint16(index), out=winners)
        best = np.maximum(best, planes[index])
    return winners


def channel_dot(first: Floats, second: Floats) -> Floats:
    """Multiply two sets of planes and add up the products.

    >>> channel_dot(np.ones((3, 1, 1)), np.full((3, 1, 1), 2.0))
    array([[6.]])
    """
    return np.einsum("cyx,cyx->yx", first, second)
