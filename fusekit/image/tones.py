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


def _levels(pixels: Image) -> Image:
    return pixels if pixels.dtype.kind == "u" else convert(pixels, np.uint16)


def _table(ours: Image, theirs: Image) -> Image:
    """Give each of our levels the mean of the sorted samples that share its ranks."""
    levels, starts, counts = np.unique(ours, return_index=True, return_counts=True)
    means = np.add.reduceat(theirs, starts, dtype=np.float64) / counts
    every_level = np.arange(white_level(ours.dtype) + 1)
    return np.interp(every_level, levels, means).round().astype(ours.dtype)
