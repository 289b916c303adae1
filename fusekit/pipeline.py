"""What every method gets from the core: checked sources, colour, long stacks, a checked result."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fusekit.errors import InputError, PluginError
from fusekit.fuser import FocusMap, FocusMapFuser, Fuser, Stack
from fusekit.image.arrays import Image, convert, deepest, size_text
from fusekit.image.color import colorize, luma


class Fusion(NamedTuple):
    """A fused image, with its focus map if the method makes one."""

    image: Image
    focus_map: FocusMap | None


def apply_fuser(fuser: Fuser, sources: Sequence[Image]) -> Fusion:
    """Fuse images of one size. The result has their deepest dtype, and colour if any has."""
    if len(sources) < 2:
        raise InputError(f"Fusion needs at least two images, but got {len(sources)}.")
    if min(sources[0].shape[:2]) < fuser.min_side:
        raise InputError(
            f"{fuser.name} needs images of at least {fuser.min_side}x{fuser.min_side} pixels, "
            f"but these are {size_text(sources[0])}."
        )
    dtype, channels = deepest(sources), 3 if any(image.ndim == 3 for image in sources) else 1
    shape = (*sources[0].shape[:2], channels)
    frames = [np.broadcast_to(np.atleast_3d(image), shape) for image in sources]
    if fuser.luma_only and channels == 3:
        plane, focus_map = _fuse_frames(fuser, [luma(frame)[..., None] for frame in frames])
        return Fusion(
            colorize(plane[..., 0], [convert(f, dtype) for f in frames], dtype), focus_map
        )
    image, focus_map = _fuse_frames(fuser, frames)
    return Fusion(image[..., 0] if channels == 1 else image, focus_map)


def _fuse_frames(fuser: Fuser, frames: Sequence[Image]) -> Fusion:
    dtype = deepest(frames)
    if fuser.sources == "any":
        return _fuse_once(fuser, frames, dtype)
    image, focus_map = _fuse_once(fuser, frames[:2], dtype)
    for index, frame in enumerate(frames[2:], start=2):
        image, newcomer_wins = _fuse_once(fuser, [image, frame], dtype)
        if focus_map is not None and newcomer_wins is not None:
            focus_map[newcomer_wins == 1] = index
    return Fusion(image, focus_map)


def _fuse_once(fuser: Fuser, frames: Sequence[Image], dtype: np.dtype[Any]) -> Fusion:
    stack = np.empty((len(frames), *frames[0].shape), fuser.samples or dtype)
    for slot, frame in zip(stack, frames, strict=True):
        slot[...] = convert(frame, stack.dtype)
    stack.flags.writeable = False
    if isinstance(fuser, FocusMapFuser):
        image, focus_map = fuser.fuse_and_map(stack)
        return Fusion(_finished(image, fuser, stack, dtype), focus_map.astype(np.uint16))
    return Fusion(_finished(fuser.fuse(stack), fuser, stack, dtype), None)


def _finished(result: object, fuser: Fuser, stack: Stack, dtype: np.dtype[Any]) -> Image:
    """Hold a method to its contract, and give its result the sources' sample type."""
    image = np.atleast_3d(np.asarray(result))
    if image.shape != stack.shape[1:]:
        raise PluginError(
            f"{fuser.name} returned shape {np.shape(np.asarray(result))} "
            f"for sources of shape {stack.shape[1:]}."
        )
    if image.dtype.kind == "f":
        low, high = image.min(), image.max()
        if not np.isfinite([low, high]).all():
            raise PluginError(f"{fuser.name} returned NaN or infinite values.")
        if high > 2 and image.mean() > 2:  # Pyramids overshoot, but never on average.
            raise PluginError(f"{fuser.name} returned floats up to {high:g}; white must be 1.")
        if dtype.kind == "f":
            image = image.clip(0, 1)
    elif image.dtype not in (np.uint8, np.uint16):
        raise PluginError(f"{fuser.name} returned {image.dtype}, not uint8, uint16 or float.")
    return np.require(convert(image, dtype), requirements=["C", "W"])
