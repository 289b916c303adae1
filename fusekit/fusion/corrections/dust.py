"""Find the shadows of dust on a sensor, which alignment would draw out into trails, and lift them.

Such a shadow stays in its place and keeps its shape, while the scene moves.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fusekit.filters import Region, unit_gray
from fusekit.fusion.corrections.tracking import Matrix, moved
from fusekit.image.arrays import Image, convert
from fusekit.typing import Floats, Plane

_MOST_PIXELS = 1 << 21  # Of the finest size at which shadows are looked for.
_LEAST_SIDE, _MOST_TRIED = 48, 1 << 14
_RADIUS = 4  # Of a shadow with its surroundings, at the size at which it is found.
_OFFSETS = np.mgrid[-_RADIUS : _RADIUS + 1, -_RADIUS : _RADIUS + 1][::-1].reshape(2, -1)
_DISTANCES = np.hypot(*_OFFSETS)
_IS_RIM = np.abs(_DISTANCES - _RADIUS) < 0.5
_PLANE = np.c_[np.ones(len(_DISTANCES)), _OFFSETS.T]
_FROM_RIM = _PLANE @ np.linalg.pinv(_PLANE[_IS_RIM])  # Fits a plane to the rim.
_LEAST_DEPTH, _LEAST_LEVELS = 0.02, 2.5 / 255
_MOST_UNEVEN, _MOST_CHANGE = 0.12, 0.08  # Of the rim, and between frames, as shares of the depth.
_STAYS = 0.4  # The change in one place, over the change along the scene's motion.
_NOISE = 0.02  # Of the light. Smaller differences within a shadow are smoothed.
_LEAST_MOVE = 1.0  # In pixels. Less leaves no trail.


class Shadow(NamedTuple):
    """The share of the light that dust takes from each pixel of a window."""

    window: Region
    loss: Plane


def find_shadows(frames: Sequence[Image], matrices: Sequence[Matrix]) -> list[Shadow]:
    """Take a few frames as they were recorded, and what maps the aligned picture onto each."""
    shadows: list[Shadow] = []
    for step, grays in reversed(list(_sizes(frames))):
        for x, y, *pair in _still_spots(grays, matrices, step):
            if not any(_holds(shadow.window, x, y) for shadow in shadows):
                shadows.append(_shadow([frames[index] for index in pair], x, y, step))
    return shadows


def without_shadows(frame: Image, shadows: Sequence[Shadow]) -> Image:
    """Give back the light that was lost. Dividing by what is left would raise the noise."""
    import cv2

    frame = frame.copy()
    for window, loss in shadows:
        patch, sigma = convert(frame[window], np.float32), len(loss) / 12
        seen, passed = (cv2.GaussianBlur(x, (0, 0), sigma) for x in (patch, 1 - loss))
        light = np.atleast_3d(seen) * (loss / passed.clip(0.05))[..., None]
        frame[window] = convert((patch + light).clip(0, 1), frame.dtype)
    return frame


def _sizes(frames: Sequence[Image]) -> Iterator[tuple[int, list[Plane]]]:
    import cv2

    step = 1
    while min(frames[0].shape[:2]) >= _LEAST_SIDE:
        if frames[0][..., 0].size <= _MOST_PIXELS:
            yield step, list(map(unit_gray, frames))
        frames, step = [np.atleast_3d(cv2.pyrDown(frame)) for frame in frames], 2 * step


def _still_spots(
    grays: Sequence[Plane], matrices: Sequence[Matrix], step: int
) -> Iterator[list[int]]:
    """Yield each shadow's column and row at full size, and two frames that show it plainly."""
    import cv2

    brightest = np.max(grays, axis=0)
    rim = cv2.erode(brightest, _IS_RIM.reshape(2 * _RADIUS + 1, -1).view(np.uint8))
    is_spot = rim - brightest > np.maximum(_LEAST_DEPTH * rim, _LEAST_LEVELS)
    is_spot &= brightest == cv2.erode(brightest, None, iterations=2)
    places = np.array(np.nonzero(is_spot)[::-1], float)[:, :_MOST_TRIED]
    if not places.size:
        return
    losses = [_losses(gray, places) for gray in grays]
    for first, second in combinations(range(len(grays)), 2):
        motion = matrices[second] @ np.linalg.inv(matrices[first])
        followed = moved(motion, step * places) / step
        depth = np.minimum(losses[first].max(axis=1), losses[second].max(axis=1))
        change = _size(losses[first] - losses[second])
        is_dust = change < _STAYS * _size(losses[first] - _losses(grays[second], followed))
        is_dust &= change < _MOST_CHANGE * depth
        is_dust &= _size(losses[first][:, _DISTANCES > _RADIUS - 0.5]) < _MOST_UNEVEN * depth
        is_dust &= step * np.hypot(*(followed - places)) > _LEAST_MOVE
        yield from ([int(x), int(y), first, second] for x, y in step * places.T[is_dust])


def _losses(gray: Plane, places: Floats) -> Floats:
    """Return the share by which each pixel around each place is darker than the rim suggests."""
    import cv2

    x, y = (places[:, :, None] + _OFFSETS[:, None]).astype(np.float32)
    patches = cv2.remap(gray, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT_101)
    return 1 - patches / np.einsum("nr,pr->np", patches[:, _IS_RIM], _FROM_RIM).clip(0.01)


def _size(differences: Floats) -> Floats:
    return np.sqrt(np.square(differences).mean(axis=1))


def _holds(window: Region, x: int, y: int) -> bool:
    return window[0].start <= y < window[0].stop and window[1].start <= x < window[1].stop


def _shadow(frames: Sequence[Image], x: int, y: int, step: int) -> Shadow:
    """Measure a shadow at full size."""
    import cv2

    reach, (height, width) = (_RADIUS + 1) * step, frames[0].shape[:2]
    rows = slice(max(y - reach, 0), min(y + reach + 1, height))
    columns = slice(max(x - reach, 0), min(x + reach + 1, width))
    gray = np.mean([unit_gray(frame[rows, columns]) for frame in frames], axis=0)
    down, across = np.mgrid[rows, columns] - np.array([y, x])[:, None, None]
    inside = _RADIUS + 0.5 - np.hypot(down, across) / step
    plane, is_rim = np.dstack([np.ones_like(down), down, across]), np.abs(inside) < 0.5
    unshaded = plane @ np.linalg.lstsq(plane[is_rim], gray[is_rim])[0]
    loss = np.float32(1 - gray / unshaded.clip(0.01))
    loss = cv2.bilateralFilter(loss, 5, _NOISE, 2)
    return Shadow((rows, columns), loss.clip(0, 1) * inside.clip(0, 1).astype(np.float32))
