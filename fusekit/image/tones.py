"""Predict one exposure from another, by matching their histograms."""

from math import ceil, prod, sqrt

import numpy as np

from fusekit.image.arrays import Image, convert, white_level

_SAMPLES = 250_000


def sparse(image: Image, samples: int = _SAMPLES) -> Image:
    """Return a view of about that many pixels at most, on a regular grid."""
    step = ceil(sqrt(prod(image.shape[:2]) / samples))
    return image[::step, ::step]


class ToneCurves:
    """For each channel, the rising curve that gives `source` the histogram of `target`.

    Both are H×W×C views of one scene, of one dtype. Only the pixels of the mask `where` count.
    """

    def __init__(self, source: Image, target: Image, where: Image | None = None) -> None:
        chosen = slice(None) if where is None or not sparse(where).any() else sparse(where).ravel()
        ours, theirs = (
            np.sort(_levels(sparse(image)).reshape(-1, image.shape[2])[chosen].T, kind="stable")
            for image in (source, target)
        )
        self._dtype = target.dtype
        self._tables = list(map(_table, ours, theirs))

    def __call__(self, pixels: Image) -> Image:
        """Map any array whose last axis holds the channels."""
        levels = _levels(pixels)
        mapped = [table[levels[..., channel]] for channel, table in enumerate(self._tables)]
        return convert(np.stack(mapped, axis=-1), self._dtype)


def common_tones(first: Image, second: Image) -> list[Image]:
    """Return a table of 256 floats for each of two 8-bit planes, that give them one histogram.

    Each range of tones gets the lower of their two contrasts. So what is clipped in either becomes
    flat in both, and no noise is raised.
    """
    shares = np.linspace(0, 1, 65)
    counts = [np.bincount(each.ravel(), minlength=256) + 1e-3 for each in (first, second)]
    ranks = [(np.cumsum(each) - each / 2) / each.sum() for each in counts]
    slopes = [np.diff(np.interp(shares, rank, np.arange(256))) for rank in ranks]
    curve = np.r_[0, np.cumsum(np.minimum(*slopes))]
    return [np.interp(rank, shares, curve).astype(np.float32) for rank in ranks]


def _levels(pixels: Image) -> Image:
    return pixels if pixels.dtype.kind == "u" else convert(pixels, np.uint16)


def _table(ours: Image, theirs: Image) -> Image:
    """Give each of our levels the mean of the sorted samples that share its ranks."""
    levels, starts, counts = np.unique(ours, return_index=True, return_counts=True)
    means = np.add.reduceat(theirs, starts, dtype=np.float64) / counts
    every_level = np.arange(white_level(ours.dtype) + 1)
    return np.interp(every_level, levels, means).round().astype(ours.dtype)
