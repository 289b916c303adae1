"""Run a convolutional network over an image of any size, without seams, in bounded memory."""

import math
from collections.abc import Callable
from itertools import pairwise, product
from typing import NamedTuple

import torch
from torch import Tensor

# On a CPU a tile's feature maps should stay in the cache. A GPU needs many pixels to be kept busy.
_CPU_PIXELS = 256 * 256
_GPU_PIXELS = 2048 * 2048
_GPU_TILE_SIDE = 1024


class _Span(NamedTuple):
    """One tile along one axis."""

    read: slice
    write: slice
    keep: slice  # `write`, counted from the start of `read`.


def batch_size(device: torch.device, pixels: int) -> int:
    """Return how many images of this many pixels to give a network at once."""
    return max((_CPU_PIXELS if device.type == "cpu" else _GPU_PIXELS) // pixels, 1)


def map_tiles(function: Callable[[Tensor], Tensor], images: Tensor, radius: int) -> Tensor:
    """Return ``function(images)``, computed on batches of overlapping tiles.

    Parameters
    ----------
    function
        Maps N×...×H×W to N×...×H×W. An output pixel depends only on inputs within `radius` of it.
        Tiles stop at the image's borders, so its padding there is as on the whole image.
    """
    side = math.isqrt(_CPU_PIXELS) if images.is_cpu else _GPU_TILE_SIDE
    rows, columns = (_spans(length, max(side, 8 * radius), radius) for length in images.shape[-2:])
    tile_pixels = rows[0].read.stop * columns[0].read.stop
    size = batch_size(images.device, tile_pixels)
    if len(rows) == len(columns) == 1:
        return torch.cat([function(batch) for batch in images.split(size)])

    tiles = list(product(range(len(images)), rows, columns))
    result = None
    for first in range(0, len(tiles), size):
        batch = tiles[first : first + size]
        outputs = function(torch.stack([images[n, ..., y.read, x.read] for n, y, x in batch]))
        if result is None:
            result = outputs.new_empty(len(images), *outputs.shape[1:-2], *images.shape[-2:])
        for (n, y, x), output in zip(batch, outputs, strict=True):
            result[n, ..., y.write, x.write] = output[..., y.keep, x.keep]
    assert result is not None
    return result


def _spans(length: int, side: int, radius: int) -> list[_Span]:
    """Cover an axis with windows of one size, near `side`, so that they can share a batch."""
    count = max(round(length / side), 1)
    window = math.ceil((length + 2 * radius * (count - 1)) / count)
    starts = [min(index * (window - 2 * radius), length - window) for index in range(count)]
    edges = [0, *(start + radius for start in starts[1:]), length]
    return [
        _Span(slice(start, start + window), slice(low, high), slice(low - start, high - start))
        for start, (low, high) in zip(starts, pairwise(edges), strict=True)
    ]
