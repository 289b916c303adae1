"""Fast multi-scale structural patch decomposition."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import iadd
from typing import ClassVar

import numpy as np

from fusekit.filters.borders import Floats
from fusekit.filters.box import box_mean, box_sum
from fusekit.filters.contrast import contrast
from fusekit.filters.planes import channel_sum, from_planes, to_planes
from fusekit.filters.tiles import Region, fill_by_tiles
from fusekit.fuser import Fuser, Stack, Task
from fusekit.image.arrays import Image, white_level
from fusekit.threads import thread_map

_RADIUS = 4
_PATCH_PIXELS = (2 * _RADIUS + 1) ** 2
_HALO = 2 * _RADIUS
_FLOOR = 1e-12


@dataclass(frozen=True, kw_only=True)
class Fmmef(Fuser):
    """Keep the strongest patch structure at each scale, over a well-exposed base.

    This is the authors' method for static scenes. Their code fails on images under 64 pixels a
    side, which get two scales here.

    References
    ----------
    H. Li, K. Ma, H. Yong, L. Zhang, "Fast multi-scale structural patch decomposition for
    multi-exposure image fusion", IEEE Transactions on Image Processing 29, 2020.
    """

    name: ClassVar[str] = "fmmef"
    tasks: ClassVar[tuple[Task, ...]] = ("exposure",)
    samples: ClassVar[None] = None

    def fuse(self, stack: Stack) -> Image:
        scales = [list(stack)]
        for _ in range(max(int(np.log2(min(stack[0].shape[:2]))) - 3, 2) - 1):
            scales.append(thread_map(_next_scale, scales[-1]))

        fused = _detail(scales[-1], np.s_[:, :], _PATCH_PIXELS)[0] + _base(scales[-1])
        for sources in reversed(scales[1:-1]):
            fused = _refine(fused, sources)

        def finish(window: Region) -> Image:
            planes = _detail(scales[0], window, 3 * _PATCH_PIXELS)
            planes += white_level(stack.dtype) * _enlarge(fused, window)
            return from_planes(planes, stack.dtype)

        return fill_by_tiles(np.empty_like(stack[0]), finish, _HALO)


def _next_scale(source: Image) -> Floats:
    """Return the patch means at even rows and columns, as a one-channel image in 0..1."""
    means = box_mean(channel_sum(source), _RADIUS)
    return means[::2, ::2, None] / (source.shape[2] * white_level(source.dtype))


def _refine(coarse: Floats, sources: Sequence[Image]) -> Floats:
    def in_window(window: Region) -> Floats:
        return _detail(sources, window, _PATCH_PIXELS)[0] + _enlarge(coarse, window)

    return fill_by_tiles(np.empty(sources[0].shape[:2], np.float32), in_window, _HALO)


def _detail(sources: Sequence[Image], window: Region, patch_samples: int) -> Floats:
    """Average the patches' structures, scaled to the greatest strength: planes of mean zero."""
    from fusekit_classic.exposure._fmmef_kernels import channel_moments, structure_gains

    images = [to_planes(source[window], np.float32) for source in sources]
    means, powers = np.empty((2, len(images), *images[0].shape[1:]))
    for planes, mean, power in zip(images, means, powers, strict=True):
        channel_moments(planes, mean, power)
        box_mean(mean, _RADIUS, out=mean)
        box_mean(power, _RADIUS, out=power)
    gains, shift = np.empty(means.shape, np.float32), np.empty(means.shape[1:], np.float32)
    structure_gains(means, powers, patch_samples / white_level(sources[0].dtype) ** 2, gains, shift)
    for planes, gain in zip(images, gains, strict=True):
        planes *= box_mean(gain, _RADIUS)
    detail = reduce(iadd, images)
    detail -= box_mean(shift, _RADIUS)
    return detail


def _base(sources: Sequence[Floats]) -> Floats:
    """Average the coarsest patch means, by contrast and by distance from black and white."""
    planes = [source[..., 0] for source in sources]
    exposures = [np.arctan(20 * np.minimum(p, 1 - p).clip(0)) * (2 / np.pi) for p in planes]
    weights = np.multiply([contrast(plane) for plane in planes], exposures) + _FLOOR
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
