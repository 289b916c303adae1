"""Run a convolutional network over an image of any size, without seams, in bounded memory."""

import math
from collections.abc import Callable, Generator, Iterator
from contextvars import ContextVar
from functools import wraps
from itertools import groupby, product
from typing import ParamSpec, TypeAlias, TypeVar

import torch
from torch import Tensor

from fusekit.filters.tiles import Tile, equal_tiles
from fusekit.nn.device import GPUMemoryError, naming_full_gpu
from fusekit.nn.plain import is_plain
from fusekit.spans import spans

Stages: TypeAlias = Generator[tuple[Tensor, ...], list[Tensor], Tensor]
"""A forward pass that pauses to ask for means over the whole image. See `map_tiles_in_stages`."""

# On a CPU a tile's feature maps should stay in the cache. A GPU needs many pixels to be kept busy.
_CPU_TILE_SIDE = 256
_GPU_TILE_SIDE = 1024
_GPU_PIXELS = 2048 * 2048
_PAUSED_PIXELS = 3_000_000  # At 200 channels, paused tiles then hold 2.4 GB.
_MOST_HALVINGS = 4

_halvings = ContextVar("halvings", default=0)  # Of a tile's side, since memory ran out.

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def shrinking_tiles(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a function start again, with smaller tiles and batches, when the GPU's memory is out."""

    @wraps(function)
    def attempt(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            with naming_full_gpu():
                return function(*args, **kwargs)
        except GPUMemoryError:
            if _halvings.get() == _MOST_HALVINGS:
                raise
        torch.cuda.empty_cache()  # Only now has the error let go of the attempt's tensors.
        before = _halvings.set(_halvings.get() + 1)
        try:
            return attempt(*args, **kwargs)
        finally:
            _halvings.reset(before)

    return attempt


def batch_size(device: torch.device, pixels: int) -> int:
    """Return how many images of this many pixels to give a network at once."""
    most = _CPU_TILE_SIDE**2 if device.type == "cpu" else _GPU_PIXELS
    return max(most // 4 ** _halvings.get() // pixels, 1)


@shrinking_tiles
def map_tiles(
    function: Callable[[Tensor], Tensor],
    images: Tensor,
    radius: int,
    *,
    stride: int = 1,
    cpu_side: int = _CPU_TILE_SIDE,
) -> Tensor:
    """Return ``function(images)``, computed on batches of overlapping tiles.

    Parameters
    ----------
    function
        Maps N×...×H×W to N×...×H×W. An output pixel depends only on inputs within `radius` of it.
        Tiles stop at the image's borders, so its padding there is as on the whole image.
    stride
        For a function that divides H and W by this, rounding up. `radius` counts input pixels.
    cpu_side
        Smaller tiles suit the cache, and larger ones repeat less work in their margins.

    Examples
    --------
    >>> map_tiles(torch.nn.AvgPool2d(3, 1, 1), torch.rand(1, 1, 600, 600), radius=1).shape
    torch.Size([1, 1, 600, 600])
    """
    tiles = _tiles(images, radius, stride, cpu_side)
    if len(tiles) == 1:
        size = batch_size(images.device, math.prod(images.shape[-2:]))
        return torch.cat([function(batch) for batch in images.split(size)])

    windows = [image[..., *tile.window] for tile in tiles for image in images]
    outputs = (output for batch in _batches(windows) for output in function(batch))
    return _assemble(outputs, tiles, len(images))


@shrinking_tiles
def map_tiles_in_stages(function: Callable[[Tensor], Stages], image: Tensor, radius: int) -> Tensor:
    """Tile a network that has instance norm, channel attention or other whole-image means.

    The tiles advance together from one such mean to the next. Where their features would not fit
    in memory, each is run again from its start instead, which is slower but gives the same result.

    Parameters
    ----------
    function
        A generator function of a 1×C×H×W tile. It yields a tuple of 1×C×H×W features, is sent
        their 1×C×1×1 means over the whole `image`, and in the end returns its output.
    """
    tiles, pixels = _tiles(image, radius, 1, _CPU_TILE_SIDE), math.prod(image.shape[-2:])
    means: list[list[Tensor]] = []
    paused: dict[int, Stages] = {}

    def advance(index: int) -> tuple[Tensor, ...] | Tensor:
        try:
            if index in paused:
                return paused[index].send(means[-1])
            stages = function(image[..., *tiles[index].window])
            if index * pixels * 4 ** _halvings.get() < _PAUSED_PIXELS * len(tiles):
                paused[index] = stages
            features = next(stages)
            for known in means:
                features = stages.send(known)
        except StopIteration as end:
            return end.value[0]
        return features

    while True:
        sums, outputs = [], []
        for index, tile in enumerate(tiles):
            if isinstance(reached := advance(index), Tensor):
                outputs.append(reached)
            else:
                sums.append([channel_sums(features[..., *tile.inside]) for features in reached])
        if outputs:
            return _assemble(iter(outputs), tiles, 1)
        means.append([torch.stack(parts).sum(dim=0) / pixels for parts in zip(*sums, strict=True)])


def channel_sums(features: Tensor) -> Tensor:
    """Sum N×C×H×W to N×C×1×1 in float32, ten times as fast as torch does on channels-last."""
    rows = features.permute(0, 2, 3, 1).sum(dim=1, dtype=torch.float32)
    return rows.sum(dim=1)[..., None, None]


def _tiles(images: Tensor, radius: int, stride: int, cpu_side: int) -> list[Tile]:
    side = max(cpu_side if images.is_cpu else _GPU_TILE_SIDE, 8 * radius)
    side = max(side // 2 ** _halvings.get(), 2 * radius, 1)
    size = images.shape[-2:]
    return equal_tiles(size, max(size) if is_plain() else side, radius, stride)


def _batches(windows: list[Tensor]) -> Iterator[Tensor]:
    for shape, group in groupby(windows, key=lambda window: window.shape):
        alike, size = list(group), batch_size(windows[0].device, math.prod(shape[-2:]))
        for batch in spans(len(alike), size):
            yield torch.stack(alike[batch])


def _assemble(outputs: Iterator[Tensor], tiles: list[Tile], count: int) -> Tensor:
    """Join the outputs, which come tile by tile, and within a tile image by image."""
    size, result = [span.stop for span in tiles[-1].core], None
    for (tile, n), output in zip(product(tiles, range(count)), outputs, strict=True):
        if result is None:
            result = output.new_empty(count, *output.shape[:-2], *size)
        result[n, ..., *tile.core] = output[..., *tile.inside]
    assert result is not None
    return result
