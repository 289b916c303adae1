"""An 8-bit image that remembers what has been computed from it."""

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike

from fusekit.errors import InputError
from fusekit.filters import gray8, to_gray
from fusekit.image.arrays import Image, as_image, convert
from fusekit.spans import bands

if TYPE_CHECKING:
    import torch

Color: TypeAlias = Literal["channels", "gray", "side_by_side"]
"""How a metric, which is defined on one plane, treats RGB."""

Value = TypeVar("Value")

MEMO_BYTES = 192 << 20
"""The most that one picture remembers, together with the pictures derived from it."""


@dataclass
class _Allowance:
    bytes_left: int


class Picture:
    """An image as metrics see it: read-only, contiguous uint8 `pixels`, and a memo.

    Parameters
    ----------
    image
        H×W or H×W×3 (RGB): uint8, uint16, or float in 0..1. It is rounded to 8 bits. A contiguous
        uint8 array is not copied, so leave it unchanged while the picture is in use.
    label
        What error messages call it.

    Examples
    --------
    >>> Picture(np.array([[0, 0.5]]), "fused").pixels.tolist()
    [[0, 128]]
    """

    def __init__(self, image: ArrayLike, label: str) -> None:
        self.label = label
        self._original = as_image(image, label)
        self.pixels = _frozen(convert(self._original, np.uint8))
        self._memo: dict[Hashable, Any] = {}
        self._allowance = _Allowance(MEMO_BYTES)

    def cached(self, feature: Callable[..., Value], *arguments: Hashable) -> Value:
        """Return ``feature(self, *arguments)``, computed once while this picture lives.

        A result that would take the memo past `MEMO_BYTES` is computed again on each call. There
        is no lock: threads that ask at the same moment each compute the same value.
        """
        key = (feature, *arguments)
        if key in self._memo:
            return self._memo[key]
        value = feature(self, *arguments)
        if (size := _bytes_held(value)) <= max(self._allowance.bytes_left, 0):
            self._allowance.bytes_left -= size
            self._memo[key] = value
        return value

    def derive(self, pixels: Image) -> "Picture":
        """Wrap an array made from this picture, such as a pyramid level, unchecked and unrounded.

        The result has a memo of its own, which draws on this picture's allowance.
        """
        derived = copy(self)
        derived.pixels, derived._memo = _frozen(pixels), {}
        derived._original = pixels
        return derived

    def unrounded(self) -> "Picture":
        """Return this picture with all of its 16 bits, as float32 in 0..255, if it has over 8."""
        if self._original.dtype == self.pixels.dtype:
            return self
        levels = np.divide(convert(self._original, np.uint16), 257, dtype=np.float32)
        return self if np.array_equal(levels, self.pixels) else self.derive(levels)

    def to_tensor(self) -> "torch.Tensor":
        """Return a copy as most networks take it: 1×C×H×W float32 in 0..1, on the CPU.

        >>> Picture(np.ones((4, 5, 3)), "fused").to_tensor().shape
        torch.Size([1, 3, 4, 5])
        """
        import torch

        channels_first = np.moveaxis(np.atleast_3d(self.pixels), 2, 0)
        return torch.from_numpy(np.divide(channels_first, 255, dtype=np.float32, order="C"))[None]


def planes(pictures: Sequence[Picture], color: Color) -> list[Sequence[Picture]]:
    """Apply a colour rule: return one or three groups, each with one plane of every picture."""
    require_color(color)
    if all(picture.pixels.ndim == 2 for picture in pictures):
        return [pictures]
    if color == "channels":
        return list(zip(*map(_channels, pictures), strict=True))
    if color == "gray":
        return [[each if each.pixels.ndim == 2 else each.cached(_gray) for each in pictures]]
    return [[picture.cached(_side_by_side) for picture in pictures]]


def whole(pictures: Sequence[Picture], color: Color) -> list[Picture]:
    """Return the pictures with three channels each, which are equal under the "gray" rule."""
    require_color(color)
    if color == "gray":
        (pictures,) = planes(pictures, color)
    return [each if each.pixels.ndim == 3 else each.cached(_tripled) for each in pictures]


def require_color(color: Color) -> None:
    if color not in get_args(Color):
        raise InputError(f"color is {color!r}. Pass one of: {', '.join(get_args(Color))}.")


def _tripled(picture: Picture) -> Picture:
    return picture.derive(np.dstack([picture.pixels] * 3))


def _channels(picture: Picture) -> list[Picture]:
    if picture.pixels.ndim == 2:
        return [picture] * 3
    return [picture.cached(_channel, index) for index in range(3)]


def _channel(picture: Picture, index: int) -> Picture:
    return picture.derive(picture.pixels[..., index])


def _side_by_side(picture: Picture) -> Picture:
    return picture.derive(np.hstack([channel.pixels for channel in _channels(picture)]))


def _gray(picture: Picture) -> Picture:
    if picture.pixels.dtype.kind == "f":
        return picture.derive(to_gray(picture.pixels, np.float32))
    gray = np.empty(picture.pixels.shape[:2], np.uint8)
    for rows in bands(gray.shape):
        gray[rows] = gray8(picture.pixels[rows])
    return picture.derive(gray)


def _frozen(pixels: Image) -> Image:
    view = np.ascontiguousarray(pixels).view()
    view.flags.writeable = False
    return view


def _bytes_held(value: object) -> int:
    if isinstance(value, Picture):
        return value.pixels.nbytes
    if isinstance(value, tuple | list):
        return sum(map(_bytes_held, value))
    return value.nbytes if isinstance(value, np.ndarray) else 0
