"""Fast multi-scale structural patch decomposition."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from math import ceil
from operator import iadd
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np

from fusekit.filters import (
    Region,
    Tile,
    box_mean,
    box_sum,
    channel_sum,
    fill_by_tiles,
    from_planes,
    halo_tiles,
    laplacian_contrast,
    to_planes,
)
from fusekit.fuser import Stack, StreamingFuser
from fusekit.image.arrays import Image, white_level
from fusekit.threads import thread_map
from fusekit.typing import Floats

_RADIUS = 4
_PATCH_PIXELS = (2 * _RADIUS + 1) ** 2
_HALO = 2 * _RADIUS
_FLOOR = 1e-12
_FEW = 3  # So many frames take less memory than the sums that would stand in for them.

Detail: TypeAlias = Callable[[Region], Floats]


@dataclass(frozen=True, kw_only=True)
class Fmmef(StreamingFuser):
    """Keep the strongest patch structure at each scale, over a well-exposed base.

    This is the authors' method for static scenes. Their code fails on images under 64 pixels a
    side, which get two scales here.

    References
    ----------
    H. Li, K. Ma, H. Yong, L. Zhang, "Fast multi-scale structural patch decomposition for
    multi-exposure image fusion", IEEE Transactions on Image Processing 29, 2020.
    """

    name: ClassVar[str] = "fmmef"
    title: ClassVar[str] = "FMMEF"
    tasks: ClassVar[tuple[str, ...]] = ("exposure",)
    samples: ClassVar[None] = None

    def fuse(self, stack: Stack) -> Image:
        return _fuse_together(list(stack))

    def fuse_frames(self, frames: Sequence[Image] | Stack) -> Image:
        return _fuse_together(list(frames)) if len(frames) <= _FEW else _fuse_in_turn(frames)


def _fuse_together(sources: Sequence[Image]) -> Image:
    *finer, coarsest = zip(*thread_map(partial(_scales, halve=_halve), sources), strict=True)
    details = [
        partial(_detail, images, _patch_samples(level)) for level, images in enumerate(finer)
    ]
    return _collapse(details, coarsest, sources[0])


def _fuse_in_turn(frames: Sequence[Image] | Stack) -> Image:
    """Go up the stack for what scales each source's gain, and down again to add up the detail."""
    sums: list[_DetailSum] = []

    def tally(frame: Image) -> Floats:
        *finer, coarsest = _scales(frame, _halve_by_tiles)
        if not sums:
            sums.extend(_DetailSum(image.shape, level) for level, image in enumerate(finer))
        for detail_sum, image in zip(sums, finer, strict=True):
            detail_sum.tally(image)
        return coarsest

    def add(frame: Image) -> None:
        for detail_sum, image in zip(sums, _scales(frame, _halve_by_tiles), strict=False):
            detail_sum.add(image)

    coarsest = list(map(tally, frames))
    for detail_sum in sums:
        detail_sum.close_tally()
    for index in reversed(range(len(frames))):
        add(frames[index])
    return _collapse([detail_sum.read for detail_sum in sums], coarsest, frames[0])


class _DetailSum:
    """The `_detail` of one scale, for sources that come one at a time, twice over."""

    def __init__(self, shape: tuple[int, ...], level: int) -> None:
        self._tiles, self._patch_samples = halo_tiles(shape, _HALO), _patch_samples(level)
        self._norms, self._totals = (np.zeros(shape[:2], np.float32) for _ in range(2))
        self._planes = np.zeros((shape[2], *shape[:2]), np.float32)

    def tally(self, source: Image) -> None:
        from fusekit_classic.exposure._fmmef_kernels import tally_strengths

        def tally_tile(tile: Tile) -> None:
            strengths = _patches([source], self._patch_samples, tile.window).strengths[0]
            tally_strengths(strengths[tile.inside], self._norms[tile.core], self._totals[tile.core])

        thread_map(tally_tile, self._tiles)

    def close_tally(self) -> None:
        self._norms /= self._totals
        del self._totals

    def add(self, source: Image) -> None:
        def add_tile(tile: Tile) -> None:
            detail = _detail([source], self._patch_samples, tile.window, self._norms)
            self._planes[:, *tile.core] += detail[:, *tile.inside]

        thread_map(add_tile, self._tiles)

    def read(self, window: Region) -> Floats:
        return self._planes[:, *window].copy()


def _scales(source: Image, halve: Callable[[Image], Floats]) -> list[Image]:
    scales = [source]
    for _ in range(max(int(np.log2(min(source.shape[:2]))) - 3, 2) - 1):
        scales.append(halve(scales[-1]))
    return scales


def _halve(source: Image) -> Floats:
    """Return the patch means at even rows and columns, as a one-channel image in 0..1."""
    sums = channel_sum(source)
    means = box_mean(sums, _RADIUS, out=sums)
    return means[::2, ::2, None] / (source.shape[2] * white_level(source.dtype))


def _halve_by_tiles(source: Image) -> Floats:
    """Halve a lone source on every core."""

    def in_window(window: Region) -> Floats:
        return _halve(source[tuple(slice(2 * span.start, 2 * span.stop) for span in window)])

    height, width = (ceil(side / 2) for side in source.shape[:2])
    return fill_by_tiles(np.empty((height, width, 1)), in_window, _RADIUS // 2)


def _patch_samples(level: int) -> int:
    return _PATCH_PIXELS if level else 3 * _PATCH_PIXELS


def _collapse(details: Sequence[Detail], coarsest: Sequence[Floats], like: Image) -> Image:
    """Add the detail of each scale, given finest first, to the base of the coarsest images."""
    fused = _detail(coarsest, _PATCH_PIXELS, np.s_[:, :])[0] + _base(coarsest)
    for level in range(len(details) - 1, 0, -1):
        fused = _refine(fused, details[level], [ceil(side / 2**level) for side in like.shape[:2]])

    def finish(window: Region) -> Image:
        planes = details[0](window)
        planes += white_level(like.dtype) * _enlarge(fused, window)
        return from_planes(planes, like.dtype)

    return fill_by_tiles(np.empty_like(like), finish, _HALO)


def _refine(coarse: Floats, detail: Detail, shape: Sequence[int]) -> Floats:
    def in_window(window: Region) -> Floats:
        return detail(window)[0] + _enlarge(coarse, window)

    return fill_by_tiles(np.empty(shape, np.float32), in_window, _HALO)


class _Patches(NamedTuple):
    images: list[Floats]
    means: Floats
    strengths: Floats


def _patches(sources: Sequence[Image], patch_samples: int, window: Region) -> _Patches:
    from fusekit_classic.exposure._fmmef_kernels import channel_moments, to_strengths

    images = [to_planes(source[window], np.float32) for source in sources]
    means, powers = np.empty((2, len(images), *images[0].shape[1:]))
    for planes, mean, power in zip(images, means, powers, strict=True):
        channel_moments(planes, mean, power)
        box_mean(mean, _RADIUS, out=mean)
        box_mean(power, _RADIUS, out=power)
        to_strengths(mean, power, patch_samples / white_level(sources[0].dtype) ** 2)
    return _Patches(images, means, powers)


def _detail(
    sources: Sequence[Image], patch_samples: int, window: Region, norms: Floats | None = None
) -> Floats:
    """Average the patches' structures, scaled to the greatest strength: planes of mean zero.

    With the `norms` of a whole stack, return what these of its sources add to that.
    """
    from fusekit_classic.exposure._fmmef_kernels import stack_norms, structure_gains

    images, means, strengths = _patches(sources, patch_samples, window)
    gains, shift = np.empty(means.shape, np.float32), np.empty(means.shape[1:], np.float32)
    window_norms = np.empty(shift.shape)
    if norms is None:
        stack_norms(strengths, window_norms)
    else:
        window_norms[...] = norms[window]
    structure_gains(means, strengths, window_norms, gains, shift)
    for planes, gain in zip(images, gains, strict=True):
        planes *= box_mean(gain, _RADIUS)
    detail = reduce(iadd, images)
    detail -= box_mean(shift, _RADIUS)
    return detail


def _base(sources: Sequence[Floats]) -> Floats:
    """Average the coarsest patch means, by contrast and by distance from black and white."""
    planes = [source[..., 0] for source in sources]
    exposures = [np.arctan(20 * np.minimum(p, 1 - p).clip(0)) * (2 / np.pi) for p in planes]
    weights = np.multiply([laplacian_contrast(plane) for plane in planes], exposures) + _FLOOR
    means = [box_mean(plane, _RADIUS) for plane in planes]
    return box_mean(np.average(means, axis=0, weights=weights), _RADIUS)


def _enlarge(coarse: Floats, window: Region) -> Floats:
    """Average, around each pixel of the window, the coarse samples that stand at even positions."""
    height, width = (span.stop - span.start for span in window)
    samples = np.zeros((height, width), np.float32)
    samples[::2, ::2] = coarse[tuple(slice(s.start // 2, (s.stop + 1) // 2) for s in window)]
    evens = (np.arange(length)[None] % 2 == 0 for length in (height, width))
    down, across = (box_sum(even.astype(np.float32), _RADIUS) for even in evens)
    return box_sum(samples, _RADIUS) / (down.T * across)
