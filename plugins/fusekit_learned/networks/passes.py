"""Passes, tile by tile, over features that are held for the whole image.

They suit a network with many whole-image statistics and few channels. `map_tiles_in_stages` would
compute a large image's tiles anew for each statistic.
"""

from collections import deque
from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.nn import functional

from fusekit.filters import Tile
from fusekit.nn import tiling


def windows(features: Tensor, radius: int, cpu_side: int) -> Iterator[tuple[Tile, Tensor]]:
    """Yield each tile, row by row, with a channels-last copy of its window."""
    for tile in tiling._tiles(features, radius, 1, cpu_side):
        yield tile, features[..., *tile.window].clone(memory_format=torch.channels_last)


def update_by_tiles(
    function: Callable[[Tensor], Tensor], features: Tensor, radius: int, cpu_side: int
) -> None:
    """Overwrite the features with ``function(features)``, which looks `radius` pixels around."""
    waiting: deque[tuple[Tile, Tensor]] = deque()

    def write_down_to(row: int) -> None:
        while waiting and waiting[0][0].core[0].stop <= row:
            tile, result = waiting.popleft()
            features[..., *tile.core] = result[..., *tile.inside]

    for tile, window in windows(features, radius, cpu_side):
        write_down_to(tile.window[0].start)  # No later window reaches above this one.
        waiting.append((tile, function(window)))
    write_down_to(features.shape[2])


def pointwise(features: Tensor, matrix: Tensor, bias: Tensor | None = None) -> Tensor:
    """Multiply each pixel's channels by a matrix.

    A dilation means nothing to a 1×1 kernel. It makes torch use oneDNN on a single thread too,
    which is over twice as fast here as its matrix product.
    """
    return functional.conv2d(features, matrix[..., None, None], bias, dilation=2)
