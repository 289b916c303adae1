"""Small gray copies of files, and how far two of them show one view."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from fusekit.image.arrays import Image, white_level
from fusekit.image.color import weighted_gray
from fusekit.image.io.decoding import unicode_name
from fusekit.image.reading import read_pages

_SIDE = 256  # Large enough to show blur.
_FINE_SIDE, _COARSE_SIDE = 96, 40
_LAYOUT_SIDE, _SAME_LAYOUT = 16, 0.9
# Each is a shift that is allowed, and the likeness that then shows one view. Unrelated crops of
# scikit-image's photographs score about 2.3, and none of 2,000 pairs reaches 5.
_STEADY, _HAND_HELD = (0.04, 5.0), (0.2, 10.0)
_LEAST_SIDE = 24
_MOST_PIXELS = 50e6
_MOST_JPEG_PIXELS = 200e6  # These decode at an eighth of their size.
_BLANK = 0.97  # The share of black or white pixels at which too little is left to compare.


@dataclass(frozen=True, eq=False)
class Thumbnail:
    """Gray levels in 0..1, any exposure time, and whether the file has further pages."""

    gray: NDArray[np.float32]
    seconds: float | None = None
    is_whole_stack: bool = False

    @cached_property
    def edges(self) -> NDArray[Any]:
        """Return fine edges, counted like their negatives: infrared shares only these."""
        return _spectrum(self._slopes(_FINE_SIDE) ** 2)

    @cached_property
    def shapes(self) -> NDArray[Any]:
        """Return coarse edges with their bright side, which outlast blur and noise."""
        return _spectrum(self._slopes(_COARSE_SIDE))

    @cached_property
    def layout(self) -> NDArray[np.floating]:
        """Return where the picture is light and dark, as a unit vector that no exposure changes."""
        cells = resized(self.gray, _LAYOUT_SIDE, _LAYOUT_SIDE).ravel()
        ordered = np.sort(cells)
        ranks = np.searchsorted(ordered, cells) + np.searchsorted(ordered, cells, "right")
        return (ranks - ranks.mean()) / (np.linalg.norm(ranks - ranks.mean()) + 1e-12)

    @property
    def is_noise(self) -> bool:
        """Whether a pixel says nothing of its neighbours, so that there is no view to compare."""
        centred = self.gray - self.gray.mean()
        return bool(np.mean(centred[2:] * centred[:-2]) < 0.1 * np.mean(centred**2))

    def _slopes(self, side: int) -> NDArray[Any]:
        small = resized(np.sqrt(self.gray), side, side)
        down, across = np.gradient(scipy.ndimage.gaussian_filter(small, 0.6))
        return across + 1j * down


def likeness(first: Thumbnail, second: Thumbnail, slack: float) -> float:
    """Return how much better edges agree in place than out of place, in standard deviations.

    "In place" allows a shift by the share `slack` of each side.
    """
    if first.is_whole_stack or second.is_whole_stack:
        return 0.0
    return max(_peak(first.edges, second.edges, slack), _peak(first.shapes, second.shapes, slack))


def matches(first: Thumbnail, second: Thumbnail, hand_held: bool) -> bool:
    tests = [_STEADY, _HAND_HELD] if hand_held else [_STEADY]
    return any(likeness(first, second, slack) >= least for slack, least in tests)


def shows_one_view(first: Thumbnail, second: Thumbnail) -> bool:
    """Allow a hand-held camera, and blur so deep that only light and dark remain."""
    return bool(first.layout @ second.layout > _SAME_LAYOUT) or matches(first, second, True)


def _spectrum(field: NDArray[Any]) -> NDArray[Any]:
    """Keep the edges' directions, but not their contrast."""
    strength = np.abs(field)
    field = field / (strength + 0.5 * np.median(strength) + 0.02 * strength.mean() + 1e-12)
    # Without the broad trend: all streets have a horizon, and all rooms have upright walls.
    return np.fft.fft2(field - scipy.ndimage.gaussian_filter(field, 3))


def _peak(first: NDArray[Any], second: NDArray[Any], slack: float) -> float:
    agreement = np.fft.fftshift(np.fft.ifft2(first * second.conj()).real)
    middle, reach = len(first) // 2, round(slack * len(first))
    rows, columns = np.abs(np.indices(agreement.shape) - middle)
    shift = np.maximum(rows, columns)
    return float(agreement[shift <= reach].max() / (agreement[shift > 4].std() + 1e-12))


def read_thumbnail(path: Path) -> Thumbnail | None:
    """Return None for a file that is damaged, huge, tiny or blank: it tells nothing."""
    unicode_name(path)
    try:
        page, *others = read_pages(path)
        height, width, _ = page.shape
        is_jpeg = page.dtype == np.uint8 and _starts_as_jpeg(path)
        most = _MOST_JPEG_PIXELS if is_jpeg else _MOST_PIXELS
        if min(height, width) < _LEAST_SIDE or height * width > most:
            return None
        pixels = _small_jpeg(path) if is_jpeg else page.decode().pixels
    except Exception:  # Codecs raise anything. The scene's own jobs will report it.
        return None
    if thumbnail := thumbnail_of(pixels, (height, width)):
        return replace(thumbnail, seconds=page.shot.seconds, is_whole_stack=bool(others))
    return None


def thumbnail_of(pixels: Image, full_size: tuple[int, int] | None = None) -> Thumbnail | None:
    """Shrink H×W×C pixels, which may be a reduced copy. Return None if they are tiny or blank."""
    height, width = full_size or pixels.shape[:2]
    step = max(1, min(pixels.shape[:2]) // (4 * _SIDE))
    total = weighted_gray(pixels[::step, ::step], [1 / 3] * 3, np.float32) / white_level(
        pixels.dtype
    )
    gray = resized(np.nan_to_num(total).clip(0, 1), min(height, _SIDE), min(width, _SIDE))
    is_blank = np.ptp(gray) < 1e-6 or np.mean((gray < 1e-4) | (gray > 0.995)) > _BLANK
    return None if is_blank or min(height, width) < _LEAST_SIDE else Thumbnail(gray)


def _starts_as_jpeg(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\xff\xd8"


def _small_jpeg(path: Path) -> NDArray[Any]:
    from PIL import ImageOps, JpegImagePlugin

    with JpegImagePlugin.JpegImageFile(path) as file:
        file.draft("L", (_SIDE, _SIDE))
        return np.atleast_3d(np.asarray((ImageOps.exif_transpose(file) or file).convert("L")))


def resized(gray: NDArray[Any], height: int, width: int) -> NDArray[np.float32]:
    from PIL import Image as Pillow

    picture = Pillow.fromarray(gray.astype(np.float32))
    return np.asarray(picture.resize((width, height), Pillow.Resampling.BILINEAR))
