"""The DenseNet of Xu et al."""

from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn

from fusekit.nn.convolution import Conv
from fusekit.nn.tiling import map_tiles
from fusekit_learned.networks.tensorflow import Checkpoint

_GROWTH, _DENSE_LAYERS = 44, 5
_DECODER = (_GROWTH * (_DENSE_LAYERS + 1), 128, 64, 32)
_RADIUS = 10
_CPU_TILE_SIDE = 160  # Features of over 32 MiB get fresh pages from the system at every layer.


class Network(nn.Module):
    """Maps two lumas in 0..1, as channels, to one."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        checkpoint = Checkpoint(path)

        def layer(inputs: int, outputs: int, slope: float = 0.2) -> Conv:
            weights = checkpoint.convolution(inputs, outputs, 3)
            return Conv.of(*weights, slope=slope, padding_mode="reflect")

        self.first = layer(2, _GROWTH)
        self.dense = nn.ModuleList(
            layer(_GROWTH * (index + 1), _GROWTH) for index in range(_DENSE_LAYERS)
        )
        self.decoder = nn.Sequential(
            *(layer(*widths) for widths in pairwise(_DECODER)), layer(_DECODER[-1], 1, slope=1)
        )

    def forward(self, pairs: Tensor) -> Tensor:
        return map_tiles(self._fuse, pairs, _RADIUS, cpu_side=_CPU_TILE_SIDE)

    def _fuse(self, pairs: Tensor) -> Tensor:
        features = self.first(pairs)
        for layer in self.dense:
            features = torch.cat([layer(features), features], dim=1)
        return self.decoder(features).float().tanh() / 2 + 0.5
