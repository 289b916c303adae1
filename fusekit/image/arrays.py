"""What counts as an image, and conversion between sample types."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fusekit.errors import InputError
from fusekit.spans import spans

Image: TypeAlias = NDArray[Any]
"""H×W or H×W×3 (RGB): uint8, uint16, or float in 0..1."""

# Float arithmetic on a valid image leaves it this far outside 0..1; a wrong scale goes further.
_ROUNDING_SLACK = 1e-4
# Samples converted at a time, so that the temporaries stay in the cache.
_BLOCK = 1 << 16


class Shaped(Protocol):
    """An image, or the header of one."""

    @property
    def shape(self) -> tuple[int, ...]: ...


def as_image(array: ArrayLike, label: str) -> Image:
    """Return the array as an image, or say why it is none. Its range is never guessed."""
    if isinstance(array, str | os.PathLike):
        raise InputError(
            f"{label} is a path, but an array is needed here. "
            "Read it with fusekit.image.reading.read_image."
        )
    if hasattr(array, "detach"):  # A tensor that tracks gradients refuses to be an array.
        array = array.detach()
    try:
        image = np.asarray(array)
    except (TypeError, ValueError) as error:
        raise InputError(f"{label} cannot be read as an array: {error}") from error
    image = without_channel_axis(image)
    _require_image_shape(image.shape, label)
    image = image.astype(image.dtype.newbyteorder("="), copy=False)
    if image.dtype.kind == "f":
        _require_unit_range(image, label)
        return image.astype(np.promote_types(image.dtype, np.float32), copy=False)
    if image.dtype not in (np.uint8, np.uint16):
        raise InputError(
            f"{label} has dtype {image.dtype}, whose white level is unknown. "
            "Pass uint8, uint16, or floats in 0..1."
        )
    return image


def without_channel_axis(image: Image) -> Image:
    """Turn H×W×1 into H×W, and leave any other shape."""
    return image[..., 0] if image.shape[2:] == (1,) else image


def _require_image_shape(shape: tuple[int, ...], label: str) -> None:
    if 0 in shape:
        raise InputError(f"{label} is empty: its shape is {shape}.")
    if len(shape) == 2 or (len(shape) == 3 and shape[2] == 3):
        return
    advice = "Pass H×W for gray or H×W×3 for RGB."
    if len(shape) == 3 and shape[0] in (1, 3):
        advice = "It seems to have its channels first: pass np.moveaxis(image, 0, -1)."
    elif len(shape) == 3 and shape[2] == 4:
        advice = "It seems to have an alpha channel: pass image[..., :3]."
    raise InputError(f"{label} has shape {shape}. {advice}")


def _require_unit_range(image: Image, label: str) -> None:
    low, high = float(image.min()), float(image.max())
    if not np.isfinite([low, high]).all():
        raise InputError(f"{label} holds NaN or infinite values. Pass finite floats in 0..1.")
    if low < -_ROUNDING_SLACK or high > 1 + _ROUNDING_SLACK:
        raise InputError(
            f"{label} holds floats from {low:g} to {high:g}, but floats must lie in 0..1. "
            "Divide by 255 if that is its white level, clip an overshoot, or pass uint8 or uint16."
        )


def require_same_size(images: Sequence[Shaped], labels: Sequence[str]) -> None:
    for image, label in zip(images, labels, strict=True):
        if image.shape[:2] != images[0].shape[:2]:
            raise InputError(
                f"{labels[0]} is {size_text(images[0])} but {label} is {size_text(image)}. "
                "All images of a scene must have one size: align and crop them first."
            )


def size_text(image: Shaped) -> str:
    """Return the size as photographers write it: width first."""
    return f"{image.shape[1]}x{image.shape[0]}"


def white_level(dtype: DTypeLike) -> int:
    dtype = np.dtype(dtype)
    return 1 if dtype.kind == "f" else int(np.iinfo(dtype.str).max)


def deepest(images: Iterable[Image]) -> np.dtype[Any]:
    """Return the sample type that loses nothing of any image."""
    return np.result_type(*{image.dtype for image in images})


def convert(image: Image, dtype: DTypeLike) -> Image:
    """Rescale to another sample type. Integers are clipped, and halves round up."""
    dtype = np.dtype(dtype)
    if image.dtype == dtype:
        return image
    if dtype.kind == "f":
        return np.divide(image, white_level(image.dtype), dtype=dtype)
    white = white_level(dtype)
    scale = white / white_level(image.dtype)
    samples, result = image.reshape(-1), np.empty(image.size, dtype)
    for block in spans(image.size, _BLOCK):
        levels = samples[block] * scale
        levels += 0.5
        result[block] = levels.clip(0, white, out=levels)
    return result.reshape(image.shape)
