"""Passes, piece by piece, over features that are held for the whole image.

They suit a network with many whole-image statistics and few channels. `map_tiles_in_stages` would
compute a large image's tiles anew for each statistic.
"""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import pairwise

import torch
from torch import Tensor

from fusekit.filters import Tile, with_halo
from fusekit.nn import tiling
from fusekit.nn.plain import is_plain
from fusekit.spans import spans

_BAND_PIXELS, _LEAST_BAND_ROWS = 1 << 16, 16


def windows(features: Tensor, radius: int, cpu_side: int) -> Iterator[tuple[Tile, Tensor]]:
    """Yield each tile, row by row, with a channels-last copy of its window.

    >>> [window.shape[3] for _, window in windows(torch.rand(1, 1, 9, 100), 5, cpu_side=50)]
    [55, 55]
    """
    for tile in tiling._tiles(features, radius, 1, cpu_side):
        yield tile, features[..., *tile.window].clone(memory_format=torch.channels_last)


def map_windows(
    function: Callable[[Tensor], Tensor], features: Tensor, outputs: int, radius: int, cpu_side: int
) -> Tensor:
    """Return ``function(features)`` for one image, channels-last. Tiles go singly, not in batches.

    >>> map_windows(torch.nn.Conv2d(1, 8, 3, padding=1), torch.rand(1, 1, 9, 9), 8, 1, 64).shape
    torch.Size([1, 8, 9, 9])
    """
    result = features.new_empty(1, *features.shape[2:], outputs).permute(0, 3, 1, 2)
    for tile, window in windows(features, radius, cpu_side):
        result[..., *tile.core] = function(window)[..., *tile.inside]
    return result


def update_by_tiles(
    function: Callable[[Tensor], Tensor], features: Tensor, radius: int, cpu_side: int
) -> None:
    """Overwrite the features with ``function(features)``, which looks `radius` pixels around.

    >>> update_by_tiles(torch.exp, features := torch.zeros(1, 1, 2, 2), 0, cpu_side=1)
    >>> features.sum()
    tensor(4.)
    """
    waiting: deque[tuple[Tile, Tensor]] = deque()

    def write_down_to(row: int) -> None:
        while waiting and waiting[0][0].core[0].stop <= row:
            tile, result = waiting.popleft()
            features[..., *tile.core] = result[..., *tile.inside]

    for tile, window in windows(features, radius, cpu_side):
        write_down_to(tile.window[0].start)  # No later window reaches above this one.
        waiting.append((tile, function(window)))
    write_down_to(features.shape[2])


def row_bands(features: Tensor) -> list[slice]:
    """Cover the rows with bands that suit a CPU's cache. Other devices get a single one.

    >>> len(row_bands(torch.empty(1, 4, 512, 512)))
    4
    """
    height, width = features.shape[2:]
    is_whole = is_plain() or not features.is_cpu
    return spans(height, height if is_whole else max(_BAND_PIXELS // width, _LEAST_BAND_ROWS))


def map_bands(layer: Callable[..., Tensor], *inputs: Tensor, out: Tensor | None = None) -> Tensor:
    """Return ``layer(*inputs)`` for a layer that looks one pixel around. `out` may be an input.

    A band of a channels-last image needs no copy, which matters for a layer of very few channels.
    Whole large temporaries would cost it more to allocate than to compute.

    >>> map_bands(torch.add, torch.ones(1, 1, 2, 1), torch.ones(1, 1, 2, 1)).flatten()
    tensor([2., 2.])
    """
    height, width = inputs[0].shape[2:]

    def compute(band: slice) -> Tensor:
        _, window, inside = with_halo(band, height, 1)
        return layer(*(each[:, :, window] for each in inputs))[:, :, inside]

    bands = row_bands(inputs[0])
    result = compute(bands[0])
    if out is None:
        out = inputs[0].new_empty(1, height, width, result.shape[1]).permute(0, 3, 1, 2)
    for band, following in pairwise(bands):
        # The next band reads this one's last row, so it is computed before this one is written.
        result, out[:, :, band] = compute(following), result
    out[:, :, bands[-1]] = result
    return out
