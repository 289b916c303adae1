"""Give the frames of a stack one brightness and colour, where the light flickered between them."""

from collections.abc import Sequence

import numpy as np

from fusekit.image.arrays import Image, convert, white_level
from fusekit.image.tones import sparse
from fusekit.typing import Floats

_CELLS = 16  # A side. They are wider than the blur, which therefore hardly changes their means.
_SAMPLES = 30_000
# Blur keeps the mean of linear light, and a file may hold that or its gamma-encoded form.
_GAMMAS = (1, 2.2)
_DARKEST, _BRIGHTEST = 0.03, 0.96  # Beyond these, noise and clipping hide a gain.
_LEAST_CELLS = 32
_LEAST_CHANGE = 0.01
_MISFIRE = 4  # Times the frames' median distance from their median.
_WIDEST_RANGE = np.log(2)  # About two stops. Frames further apart were meant to differ.


def cell_levels(image: Image) -> Floats:
    """Return the mean levels on a coarse grid, for each gamma: G×cells×C."""
    samples = sparse(image, _SAMPLES)
    rows, columns = (min(side, _CELLS) for side in samples.shape[:2])
    height, width = samples.shape[0] // rows, samples.shape[1] // columns
    levels = convert(samples[: rows * height, : columns * width], np.float32).clip(0, 1)
    cells = levels.reshape(rows, height, columns, width, -1).transpose(0, 2, 4, 1, 3)
    cells = cells.reshape(rows * columns, -1, height * width)
    return np.array([np.mean(cells**gamma, axis=2) ** (1 / gamma) for gamma in _GAMMAS])


def flicker_gains(levels: Sequence[Floats], reference: int | None, demanded: bool) -> Floats | None:
    """Return K×C gains that match frames to the reference or their mean, if they flicker."""
    target = np.median(levels, axis=0) if reference is None else levels[reference]
    changes = np.array([_even_change(each, target) for each in levels])
    if not demanded and np.ptp(changes, axis=0).max() > _WIDEST_RANGE:
        return None
    if np.abs(changes).max() <= _LEAST_CHANGE:
        return None
    return np.exp(changes if reference is not None else changes - _usual(changes))


def _usual(changes: Floats) -> Floats:
    """Return the mean, which is nearer the steady light than the median, without any misfire."""
    distances = np.abs(changes - np.median(changes, axis=0)).max(axis=1)
    return changes[distances <= _MISFIRE * np.median(distances)].mean(axis=0)


def _even_change(levels: Floats, target: Floats) -> Floats:
    """Return each channel's log gain, as far as the whole picture and both gammas bear it out."""
    both = np.array([levels, target])
    shows_gain = (both.max(axis=3).min(axis=(0, 1)) > _DARKEST) & (both.max((0, 1, 3)) < _BRIGHTEST)
    if shows_gain.sum() < _LEAST_CELLS:
        return np.zeros(levels.shape[2])
    ratios = np.log((target[:, shows_gain] + 1e-4) / (levels[:, shows_gain] + 1e-4))
    change = np.median(ratios, axis=1)
    spread = np.median(np.abs(ratios - change[:, None]))
    least = np.median([*change, np.zeros(levels.shape[2])], axis=0)
    return least if np.abs(least).max() > spread else np.zeros_like(least)


def with_gains(pixels: Image, gains: Floats) -> Image:
    """Scale each channel. White stays white, since it may be clipped in the other frames too."""
    import cv2

    def curve(levels: Floats, gain: float) -> Floats:
        scaled = np.interp(levels, [0, _BRIGHTEST, 1], [0, _BRIGHTEST * gain, max(gain, 1)])
        return convert(scaled.clip(0, 1), pixels.dtype)

    if pixels.dtype.kind == "f":
        return np.dstack(list(map(curve, np.moveaxis(pixels, 2, 0), gains)))
    levels = np.linspace(0, 1, int(white_level(pixels.dtype)) + 1)
    tables = [curve(levels, gain) for gain in gains]
    if pixels.dtype == np.uint8:
        return np.atleast_3d(cv2.LUT(pixels, np.dstack(tables)))
    return np.dstack([table[pixels[..., channel]] for channel, table in enumerate(tables)])
