"""Luma and chroma: full-range BT.601 YCbCr, as in JPEG, with the chroma centred on 0."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fusekit.image.arrays import Image, convert
from fusekit.spans import bands
from fusekit.threads import thread_map

if TYPE_CHECKING:
    from torch import Tensor

_Y = np.array([0.299, 0.587, 0.114])
_TO_YCBCR = np.array([_Y, (np.eye(3)[2] - _Y) / 1.772, (np.eye(3)[0] - _Y) / 1.402])
_TINY = float(np.finfo(np.float32).tiny)

# Each multiplies pixels from the right.
TO_LUMA = _Y.astype(np.float32)
TO_CHROMA = _TO_YCBCR[1:].T.astype(np.float32)
FROM_CHROMA = np.linalg.inv(_TO_YCBCR)[:, 1:].T.astype(np.float32)

Samples = TypeVar("Samples", NDArray[np.floating], "Tensor")


def luma(image: Image) -> NDArray[np.float32]:
    """Return the luma of an H×W, H×W×1 or RGB image, as an H×W plane in 0..1."""
    image = np.atleast_3d(image)
    if image.shape[2] == 1:
        return convert(image[..., 0], np.float32)
    plane = np.empty(image.shape[:2], np.float32)

    def fill(rows: slice) -> None:
        plane[rows] = np.tensordot(convert(image[rows], np.float32), TO_LUMA, axes=1)

    thread_map(fill, bands(plane.shape))
    return plane


def fuse_chroma(chromas: Samples) -> Samples:
    """Average chroma values (centred on 0) over the first axis, each weighted by its magnitude."""
    weights = abs(chromas)
    return (weights * chromas).sum(0) / weights.sum(0).clip(min=_TINY)


def colorize(plane: Image, sources: Sequence[Image], dtype: DTypeLike) -> Image:
    """Join a fused luma plane with the fused chroma of its RGB sources."""
    result = np.empty((*plane.shape, 3), dtype)

    def fill(rows: slice) -> None:
        colors = convert(np.stack([source[rows] for source in sources]), np.float32)
        rgb = np.tensordot(fuse_chroma(np.tensordot(colors, TO_CHROMA, 1)), FROM_CHROMA, 1)
        rgb += convert(plane[rows], np.float32)[..., None]
        result[rows] = convert(rgb.clip(0, 1, out=rgb), dtype)

    thread_map(fill, bands(plane.shape))
    return result
