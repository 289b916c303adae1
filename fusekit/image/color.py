"""Luma and chroma: full-range BT.601 YCbCr, as in JPEG, with the chroma centred on 0."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fusekit.image.arrays import Image, convert, white_level
from fusekit.spans import bands
from fusekit.threads import thread_map
from fusekit.typing import Floats

if TYPE_CHECKING:
    from torch import Tensor

_Y = np.array([0.299, 0.587, 0.114])
_TO_YCBCR = np.array([_Y, (np.eye(3)[2] - _Y) / 1.772, (np.eye(3)[0] - _Y) / 1.402])
_TINY = float(np.finfo(np.float32).tiny)

# Each multiplies pixels from the right.
TO_LUMA = _Y.astype(np.float32)
TO_CHROMA = _TO_YCBCR[1:].T.astype(np.float32)
FROM_CHROMA = np.linalg.inv(_TO_YCBCR)[:, 1:].T.astype(np.float32)

ChromaRule: TypeAlias = Callable[[Floats], Floats]
Samples = TypeVar("Samples", Floats, "Tensor")


def weighted_gray(image: Image, weights: Iterable[float], dtype: DTypeLike) -> Floats:
    """Weigh the R, G and B of an image, on its own scale. A gray one keeps its values."""
    image = np.atleast_3d(image)
    if image.shape[2] == 1:
        return image[..., 0].astype(dtype)
    red, green, blue = weights
    plane = np.multiply(image[..., 0], red, dtype=dtype)
    plane += np.multiply(image[..., 1], green, dtype=dtype)
    plane += np.multiply(image[..., 2], blue, dtype=dtype)
    return plane


def luma(image: Image) -> NDArray[np.float32]:
    """Return the luma of an H×W, H×W×1 or RGB image, as an H×W plane in 0..1.

    >>> luma(np.uint8([[[255, 0, 0]]]))
    array([[0.299]], dtype=float32)
    """
    plane = np.empty(image.shape[:2], np.float32)

    def fill(rows: slice) -> None:
        plane[rows] = weighted_gray(image[rows], TO_LUMA, np.float32) / white_level(image.dtype)

    thread_map(fill, bands(plane.shape))
    return plane


def fuse_chroma(chromas: Samples) -> Samples:
    """Average chroma values (centred on 0) over the first axis, each weighted by its magnitude.

    >>> fuse_chroma(np.array([[3.0], [-1]]))
    array([2.])
    """
    weights = abs(chromas)
    return (weights * chromas).sum(0) / weights.sum(0).clip(min=_TINY)


def colorize(
    plane: Image, sources: Sequence[Image], dtype: DTypeLike, chroma: ChromaRule = fuse_chroma
) -> Image:
    """Join a fused luma plane with the fused chroma of its RGB sources.

    >>> colorize(np.uint8([[100]]), [np.uint8([[[40, 20, 20]]])] * 2, np.uint8).tolist()
    [[[114, 94, 94]]]
    """
    result = np.empty((*plane.shape, 3), dtype)

    def fill(rows: slice) -> None:
        colors = convert(np.stack([source[rows] for source in sources]), np.float32)
        rgb = np.tensordot(chroma(np.tensordot(colors, TO_CHROMA, 1)), FROM_CHROMA, 1)
        rgb += convert(plane[rows], np.float32)[..., None]
        result[rows] = convert(rgb.clip(0, 1, out=rgb), dtype)

    thread_map(fill, bands(plane.shape))
    return result
