"""The squeeze network of Zhang and Ma."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.nn.convolution import Conv, SumOfConvs
from fusekit.nn.tiling import map_tiles
from fusekit_learned.networks.tensorflow import Checkpoint

_WIDTH, _RADIUS, _SLOPE = 16, 5, 0.2


class Network(nn.Module):
    """Maps two lumas in -1..1, as channels, to one. The branches are the halves of one tensor."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        checkpoint = Checkpoint(path)

        def both_branches(inputs: int, side: int) -> tuple[Tensor, Tensor]:
            first, second = (checkpoint.convolution(inputs, _WIDTH, side) for _ in range(2))
            return torch.cat([first[0], second[0]]), torch.cat([first[1], second[1]])

        self.first = Conv.of(*both_branches(1, 5), slope=_SLOPE, groups=2)
        self.dense = nn.ModuleList(
            SumOfConvs(*both_branches(depth * _WIDTH, 3), _WIDTH, groups=2) for depth in (1, 2, 3)
        )
        self.last = SumOfConvs(*checkpoint.convolution(8 * _WIDTH, 1, 1), 2 * _WIDTH)

    def forward(self, pairs: Tensor) -> Tensor:
        return map_tiles(self._fuse, pairs, _RADIUS)

    def _fuse(self, pairs: Tensor) -> Tensor:
        features = [self.first(pairs)]
        for layer in self.dense:
            features.append(functional.leaky_relu_(layer(features), _SLOPE))
        return self.last(features).float().tanh()
