"""What every method gets from the core: checked sources, colour, long stacks, a checked result."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from fusekit.errors import InputError, PluginError
from fusekit.fuser import FocusMapFuser, Fuser, StreamingFuser, StreamingMapFuser
from fusekit.fusion.corrections.survey import brightness, middle_out
from fusekit.image.arrays import Image, convert, deepest, without_channel_axis
from fusekit.image.color import colorize, fuse_chroma, luma
from fusekit.image.frames import Frames
from fusekit.plugin_host.faults import blaming, explaining
from fusekit.plugin_host.private_copies import is_built_in
from fusekit.task import Task
from fusekit.typing import FocusMap

# Arrays beyond this are streamed too. Below it, a method's `fuse` may be quicker on a copy of all.
_MOST_COPIED_BYTES = 256 << 20
# Pyramids undershoot this far in a few pixels of a thousand. A picture in -1..1 does in dozens.
_FAR_BELOW_BLACK, _MOST_UNDERSHOOT = -0.3, 0.01


class Fusion(NamedTuple):
    """A fused image, with its focus map if the method makes one."""

    image: Image
    focus_map: FocusMap | None


def apply_fuser(
    fuser: Fuser,
    sources: Sequence[Image],
    task: Task | None = None,
    brightnesses: Sequence[float] | None = None,
) -> Fusion:
    """Fuse images of one size. The result has their deepest dtype, and colour if any has.

    `Frames` are read as the method needs them, if it `streams`. Their `brightnesses` save a pass.
    """
    is_lazy = isinstance(sources, Frames)
    frames = sources if isinstance(sources, Frames) else _as_frames(sources)
    require_fusable(len(frames), frames.shape, fuser)
    order = list(range(len(frames)))
    if task and task.bracketed and folds(fuser, len(frames)):
        # The last frame counts most, so the middle exposure comes last, whatever the files' order.
        order = middle_out(brightnesses or list(map(brightness, frames)))[::-1]
    if fuser.luma_only and frames.shape[2] == 3:
        colors = list(frames)
        planes = _as_frames([luma(frame) for frame in colors])
        plane, focus_map = _fuse_frames(fuser, planes, order, is_lazy=False)
        colors = [convert(frame, frames.dtype) for frame in colors]
        chroma = task.chroma if task else fuse_chroma
        return Fusion(colorize(plane[..., 0], colors, frames.dtype, chroma), focus_map)
    image, focus_map = _fuse_frames(fuser, frames, order, is_lazy)
    return Fusion(without_channel_axis(image), focus_map)


def folds(fuser: Fuser, count: int) -> bool:
    """Tell whether a method fuses so many frames one after another, each into the last result."""
    return fuser.sources == "pair" and count > 2


def streams(fuser: Fuser) -> bool:
    """Tell whether a method's memory is the same for any number of frames."""
    return (fuser.sources == "pair" or isinstance(fuser, StreamingFuser)) and not fuser.luma_only


def require_fusable(count: int, shape: tuple[int, ...], fuser: Fuser | None) -> None:
    if count < 2:
        raise InputError(f"Fusion needs at least two images, but got {count}.")
    if fuser and min(shape[:2]) < fuser.min_side:
        raise InputError(
            f"{fuser.name} needs images of at least {fuser.min_side}x{fuser.min_side} pixels, "
            f"but these are {shape[1]}x{shape[0]}."
        )


def _as_frames(images: Sequence[Image]) -> Frames:
    images = [np.atleast_3d(image) for image in images]
    shape = max(image.shape for image in images)
    return Frames(
        len(images), shape, deepest(images), lambda index: np.broadcast_to(images[index], shape)
    )


def _fuse_frames(fuser: Fuser, frames: Frames, order: Sequence[int], is_lazy: bool) -> Fusion:
    if fuser.sources == "pair":
        return _fuse_in_pairs(fuser, frames, order)
    # A FocusMapFuser's map would be lost in `fuse_frames`.
    keeps_map = isinstance(fuser, StreamingMapFuser) or not isinstance(fuser, FocusMapFuser)
    sample_bytes = np.dtype(fuser.samples or frames.dtype).itemsize
    is_large = len(frames) * prod(frames.shape) * sample_bytes > _MOST_COPIED_BYTES
    if (is_lazy or is_large) and isinstance(fuser, StreamingFuser) and keeps_map:
        return _fuse_streamed(fuser, frames)
    return _fuse_at_once(fuser, frames)


def _fuse_in_pairs(fuser: Fuser, frames: Frames, order: Sequence[int]) -> Fusion:
    first_two = replace(frames, length=2, load=lambda place: frames[order[place]])
    image, focus_map = _fuse_at_once(fuser, first_two)
    if focus_map is not None and order[:2] != [0, 1]:
        focus_map = np.array(order[:2], np.uint16)[focus_map]
    for index in order[2:]:
        image, newcomer_wins = _fuse_at_once(fuser, _as_frames([image, frames[index]]))
        if focus_map is not None and newcomer_wins is not None:
            focus_map[newcomer_wins == 1] = index
    return Fusion(image, focus_map)


def _fuse_streamed(fuser: StreamingFuser, frames: Frames) -> Fusion:
    dtype = np.dtype(fuser.samples or frames.dtype)

    def load(index: int) -> Image:
        # A frame may be read again, or be the caller's, so only our own methods get no copy.
        copy = None if is_built_in(type(fuser)) else True
        frame = np.array(convert(frames[index], dtype), order="C", copy=copy).view()
        frame.flags.writeable = False
        return frame

    fuse = fuser.fuse_frames_and_map if isinstance(fuser, StreamingMapFuser) else fuser.fuse_frames
    with explaining(fuser.name):
        result = fuse(replace(frames, dtype=dtype, load=load))
    return _as_fusion(result, fuser, frames)


def _fuse_at_once(fuser: Fuser, frames: Frames) -> Fusion:
    stack = np.empty((len(frames), *frames.shape), fuser.samples or frames.dtype)
    for slot, frame in zip(stack, frames, strict=True):
        slot[...] = convert(frame, stack.dtype)
    stack.flags.writeable = False
    with explaining(fuser.name):
        result = (fuser.fuse_and_map if isinstance(fuser, FocusMapFuser) else fuser.fuse)(stack)
    return _as_fusion(result, fuser, frames)


def _as_fusion(result: object, fuser: Fuser, frames: Frames) -> Fusion:
    if not isinstance(fuser, FocusMapFuser):
        return Fusion(_finished(result, fuser, frames), None)
    if not (isinstance(result, tuple | list) and len(result) == 2):
        raise PluginError(f"{fuser.name} must return two things: the image and the focus map.")
    return Fusion(_finished(result[0], fuser, frames), _finished_map(result[1], fuser, frames))


def _as_array(result: object, fuser: Fuser) -> Image:
    if result is None or isinstance(result, tuple):
        found = "None" if result is None else "a tuple"
        raise PluginError(f"{fuser.name} returned {found}, not an array.")
    with blaming(f"The result of {fuser.name}"):
        return np.asarray(result)


def _finished_map(result: object, fuser: Fuser, frames: Frames) -> FocusMap:
    focus_map = without_channel_axis(_as_array(result, fuser))
    if focus_map.shape != frames.shape[:2]:
        raise PluginError(
            f"{fuser.name} returned a focus map of shape {focus_map.shape}, not {frames.shape[:2]}."
        )
    low, high = focus_map.min(), focus_map.max()
    if not 0 <= low <= high <= len(frames) - 1:
        raise PluginError(
            f"{fuser.name} returned a focus map from {low:g} to {high:g}. "
            f"It must hold the index of a source, from 0 to {len(frames) - 1}."
        )
    return focus_map.astype(np.uint16)


def _finished(result: object, fuser: Fuser, frames: Frames) -> Image:
    """Hold a method to its contract, and give its result the sources' sample type."""
    array = _as_array(result, fuser)
    image, dtype = np.atleast_3d(array), frames.dtype
    if image.shape != frames.shape:
        raise PluginError(
            f"{fuser.name} returned shape {array.shape} for sources of shape {frames.shape}."
        )
    if image.dtype.kind == "f":
        low, high = image.min(), image.max()
        if not np.isfinite([low, high]).all():
            raise PluginError(f"{fuser.name} returned NaN or infinite values.")
        if high > 2 and image.mean() > 2:  # Pyramids overshoot, but never on average.
            raise PluginError(f"{fuser.name} returned floats up to {high:g}; white must be 1.")
        if low < _FAR_BELOW_BLACK and np.mean(image < _FAR_BELOW_BLACK) > _MOST_UNDERSHOOT:
            raise PluginError(
                f"{fuser.name} returned floats down to {low:g}; black must be 0. "
                "If its range is -1..1, return (x + 1) / 2."
            )
        if dtype.kind == "f":
            image = image.clip(0, 1)
    elif image.dtype not in (np.uint8, np.uint16):
        raise PluginError(f"{fuser.name} returned {image.dtype}, not uint8, uint16 or float.")
    return np.require(convert(image, dtype), requirements=["C", "W"])
