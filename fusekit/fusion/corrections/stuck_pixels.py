"""Find the pixels that a sensor gets wrong in every frame, and fill them from their neighbours.

A star or a bead changes its height and width with the focus. A stuck pixel does not.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from fusekit.filters import Mask, Tile, halo_tiles
from fusekit.image.arrays import Image
from fusekit.threads import thread_map
from fusekit.typing import Floats

Places = NDArray[np.intp]

_REACH = 3
_OFFSETS = np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 1].reshape(2, -1)
_RINGS = np.abs(_OFFSETS).max(axis=0)  # 0 for the pixel, 1 for its neighbours, and so on.
_CENTRE = _RINGS.argmin()
_NEARNESS = np.hypot(*_OFFSETS).clip(1) ** -6
_SAMPLED_ROWS = 128
_NOISE_PEAK, _LEAST_HEIGHT = 5, 0.04  # In standard deviations, and of the picture's range.
_STEADY, _FIXED = 0.7, 0.03  # The lowest height over the highest, and the level's range over it.
# The neighbours' share of the height. A colour camera interpolates, and so spreads the fault.
_LONE, _INTERPOLATED = 0.2, 0.6
_AFFECTED, _ALONE = 0.12, 0.3  # Of the height: in a pixel that is mended, and further out.
_FEW, _MOST_STUCK = 20, 0.002  # Of all pixels. More than that is a pattern in the scene.
_MOST_TRIED = 1 << 16


class StuckPixels:
    """The faults that a few frames share. They should lie far apart in focus.

    Unless it is `demanded`, nothing is found in frames whose detail is mostly the same, since a
    real point would be the same in them too.
    """

    def __init__(self, frames: Sequence[Image], demanded: bool) -> None:
        self._shape = frames[0].shape
        lines = np.array([f[:: max(len(f) // _SAMPLED_ROWS, 1)] for f in frames], np.float32)
        spots = pixels = np.empty((2, 0), np.intp)
        if min(self._shape[:2]) > 2 * _REACH:
            bends = np.abs(np.diff(lines, 2, axis=2))
            noise = np.median(bends[:, :, ::5]) / 1.65  # That of white noise is 1.65 σ.
            least = float(max(_NOISE_PEAK * noise, _LEAST_HEIGHT * np.ptp(lines)))
            changing, lasting = np.ptp(lines, axis=0) > 2 * least, bends.min(axis=0) > 2 * least
            if demanded or changing.sum() > lasting.sum():
                spots, pixels = self._verified(frames, _lasting_spikes(frames, least), least)
        self.count, self._pixels = spots.shape[1], pixels
        self._around = self._windows(pixels)
        width = self._shape[1]
        is_stuck = np.isin(self._around[0] * width + self._around[1], pixels[0] * width + pixels[1])
        weights = np.where(is_stuck, 1e-9, _NEARNESS)
        self._weights = weights / weights.sum(axis=1, keepdims=True)

    def mended(self, frame: Image) -> Image:
        values = np.einsum("nwc,nw->nc", frame[*self._around], self._weights)
        frame = frame.copy()
        frame[*self._pixels] = values if frame.dtype.kind == "f" else values.round()
        return frame

    def _verified(
        self, frames: Sequence[Image], spots: Places, least: float
    ) -> tuple[Places, Places]:
        """Return the spots that stand alone, narrow and steady, and the pixels that they affect."""
        height, width, _ = self._shape
        spots = spots[:, :_MOST_TRIED]
        windows = self._windows(spots)
        values = np.array([frame[*windows] for frame in frames], np.float32)
        excess = values - np.median(values[:, :, _RINGS == 2], axis=2, keepdims=True)
        # What all the frames share: the excess that is nearest to 0, if they agree on its sign.
        lasting = excess.min(axis=0).clip(0) + excess.max(axis=0).clip(max=0)
        sizes = np.abs(lasting).max(axis=2)
        size = sizes[:, _CENTRE]
        is_stuck = (size > least) & (size >= sizes[:, _RINGS == 1].max(axis=1))
        even = np.abs(lasting + lasting[:, ::-1]).max(axis=2) / 2  # Without the scene's slope.
        around = np.quantile(even[:, _RINGS > 1], 0.8, axis=1)
        quiet = _ALONE * (size - least)
        is_lone = even[:, _RINGS == 1].max(axis=1) < quiet
        if len(frames) > 2:
            is_stuck &= is_lone | (sizes[:, _RINGS > 1].max(axis=1) < quiet)
        else:  # Two frames may be equally far from a real glint's focus. Three cannot.
            is_stuck &= sizes[:, _RINGS > 0].max(axis=1) < quiet
        is_stuck &= _is_narrow_and_steady(values, excess, lasting[:, _CENTRE])
        is_affected = even > np.maximum(_AFFECTED * size, 2 * around).clip(least / 2)[:, None]
        is_affected[:, _CENTRE] = True
        if is_stuck.sum() > _FEW + _MOST_STUCK * height * width:
            is_stuck[:] = False
        return spots[:, is_stuck], windows[:, is_stuck[:, None] & is_affected & (_RINGS < 3)]

    def _windows(self, places: Places) -> Places:
        """Return the rows and columns around each place, mirrored at the frame's edges."""
        last = np.array(self._shape[:2])[:, None, None] - 1
        return last - np.abs(last - np.abs(places[:, :, None] + _OFFSETS[:, None]))


def _is_narrow_and_steady(values: Floats, excess: Floats, colors: Floats) -> Mask:
    """Take each frame's windows, their excess over the surroundings, and each spot's colour."""
    along = colors / (np.square(colors).sum(axis=1, keepdims=True) + 1e-20)
    heights = np.einsum("fnwc,nc->fnw", excess, along)
    centres, levels = heights[..., _CENTRE], np.einsum("fnc,nc->fn", values[:, :, _CENTRE], along)
    # A hot pixel adds to the scene. One that is stuck keeps its level, whatever the scene does.
    is_steady = centres.min(axis=0) > _STEADY * centres.max(axis=0)
    is_steady |= np.ptp(levels, axis=0) < _FIXED
    widths = np.median(heights[..., _RINGS == 1].mean(axis=2) / centres.clip(1), axis=0)
    widest = _INTERPOLATED if values.shape[3] == 3 else _LONE
    return np.logical_and(is_steady, widths < widest)


def _lasting_spikes(frames: Sequence[Image], least: float) -> Places:
    """Return the pixels that are brighter, or darker, than a ring around them in every frame."""
    import cv2

    ring = (_RINGS[_RINGS < 3] == 2).reshape(5, 5).view(np.uint8)
    is_spike: Mask = np.zeros(frames[0].shape, bool)

    def search(tile: Tile) -> None:
        parts = [frame[tile.window] for frame in frames]
        lowest, highest = reduce(np.minimum, parts), reduce(np.maximum, parts)
        bright = cv2.subtract(lowest, cv2.dilate(lowest, ring))
        dark = cv2.subtract(cv2.erode(highest, ring), highest)
        heights = np.atleast_3d(cv2.max(bright, dark))[tile.inside]
        is_spike[tile.core] = heights > heights.dtype.type(least)

    thread_map(search, halo_tiles(is_spike.shape, _REACH))
    numbers = np.unique(np.flatnonzero(is_spike) // is_spike.shape[2])
    return np.array(np.divmod(numbers, is_spike.shape[1]))
