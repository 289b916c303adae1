"""Structural patch decomposition with ghost removal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from fusekit.filters import (
    Octagon,
    Region,
    Tile,
    channel_dot,
    channel_sum,
    dilate,
    erode,
    fill_by_tiles,
    halo_tiles,
    matching_levels,
    patch_sums,
    to_planes,
)
from fusekit.fuser import Fuser, Stack
from fusekit.image.arrays import Image
from fusekit.threads import thread_map
from fusekit.typing import Floats
from fusekit_classic.exposure.brightness import darkest_first, mean_levels
from fusekit_classic.exposure.patches import Patches, patch_covariance, patch_moments

_SIDE = 21
_DISK = Octagon(radius=20, reach=30)
# On the 0..255 scale.
_BLACK, _WHITE = 0.01 * 255, 0.99 * 255
_STABILISER = 0.00045 * 255**2
_MEAN_TOLERANCE = 0.1 * 255
_LEAST_CORRELATION = 0.8


@dataclass(frozen=True, kw_only=True)
class SpdMef(Fuser):
    """Fuse patches as `pwa` does, but replace those that disagree with an anchor source.

    The replacement comes from a latent image: the anchor, matched to that source's histogram.

    Parameters
    ----------
    corrected
        The authors' code gives a latent patch the weight, strength and mean of the patch that it
        replaces, which nearly discards its structure. Published scores rest on that. Set this to
        give it its own.

    References
    ----------
    K. Ma, H. Li, H. Yong, Z. Wang, D. Meng, L. Zhang, "Robust multi-exposure image fusion: a
    structural patch decomposition approach", IEEE Transactions on Image Processing 26(5), 2017.
    """

    name: ClassVar[str] = "spd_mef"
    title: ClassVar[str] = "SPD-MEF"
    tasks: ClassVar[tuple[str, ...]] = ("exposure",)
    samples: ClassVar[type[np.uint8]] = np.uint8
    min_side: ClassVar[int] = _SIDE
    corrected: bool = False

    def fuse(self, stack: Stack) -> Image:
        others = darkest_first(stack)
        anchor = others.pop(_anchor_index(others))
        latents = thread_map(lambda source: _match_channels(anchor, source), others)
        consistent = [_consistent_patches(anchor, source) for source in others]
        images = [anchor, *others, *latents]
        image_means = mean_levels(images)
        real, latent = slice(1, len(stack)), slice(len(stack), None)

        def fuse_window(window: Region) -> Image:
            patches = Patches([image[window] for image in images], _SIDE)
            passed = np.stack([mask[window][patches.grid] for mask in consistent])
            trusted = np.concatenate([np.ones_like(passed[:1]), passed, ~passed]).astype(float)
            mean, strength, gains = patches.desired(image_means, trusted)
            centres = patches.means.copy()
            if not self.corrected:
                gains[latent], centres[latent] = gains[real], centres[real]
            gains *= trusted
            return patches.synthesize(mean, strength, gains, -channel_dot(gains, centres))

        return fill_by_tiles(np.empty_like(anchor), fuse_window, halo=_SIDE + 1)


def _anchor_index(sources: Sequence[Image]) -> int:
    return 1 if len(sources) == 3 else int(np.argmin([_clipped_patches(s) for s in sources]))


def _clipped_patches(source: Image) -> int:
    def count(tile: Tile) -> int:
        means = patch_sums(channel_sum(source[tile.window]), 3) / (9 * source.shape[2])
        return int(np.count_nonzero(_is_clipped(means[tile.inside])))

    return sum(thread_map(count, halo_tiles(source.shape, halo=3)))


def _consistent_patches(anchor: Image, source: Image) -> NDArray[np.bool_]:
    """Mark the patches whose structure and brightness agree with the anchor's."""
    shape = anchor.shape[0] - _SIDE + 1, anchor.shape[1] - _SIDE + 1
    alike, anchor_means = np.empty(shape, bool), np.empty(shape, np.float32)
    anchor_levels, source_levels = np.empty((2, *shape), np.uint8)

    def compare(patches: Region) -> None:
        pixels = tuple(slice(span.start, span.stop + _SIDE - 1) for span in patches)
        ours, theirs = to_planes(anchor[pixels]), to_planes(source[pixels])
        our_mean, our_variance = patch_moments(ours, _SIDE)
        their_mean, their_variance = patch_moments(theirs, _SIDE)
        covariance = patch_covariance(ours, theirs, our_mean * their_mean, _SIDE)
        deviations = np.sqrt(our_variance * their_variance)
        correlation = (covariance + _STABILISER) / (deviations + _STABILISER)
        alike[patches] = (correlation > _LEAST_CORRELATION) | _is_clipped(our_mean)
        anchor_means[patches] = our_mean
        anchor_levels[patches], source_levels[patches] = our_mean + 0.5, their_mean + 0.5

    thread_map(compare, (tile.core for tile in halo_tiles(shape, halo=0)))
    mismatch = np.abs(_match_histogram(source_levels, anchor_levels) - anchor_means)
    return dilate(erode(alike, _DISK), _DISK) & (mismatch <= _MEAN_TOLERANCE)


def _is_clipped(means: Floats) -> NDArray[np.bool_]:
    return (means < _BLACK) | (means > _WHITE)


def _match_channels(image: Image, model: Image) -> Image:
    channels = range(image.shape[2])
    return np.dstack([_match_histogram(image[..., c], model[..., c]) for c in channels])


def _match_histogram(plane: Image, model: Image) -> Image:
    """Map 8-bit levels so that their histogram follows the model's."""
    counts, wanted = (np.bincount(image.ravel(), minlength=256) for image in (plane, model))
    return matching_levels(counts, wanted)[plane]
