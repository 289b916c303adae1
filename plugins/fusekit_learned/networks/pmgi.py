"""The two-path network of Zhang et al."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.nn.convolution import Conv, SumOfConvs
from fusekit.nn.tiling import Stages, map_tiles_in_stages
from fusekit_learned.networks.tensorflow import Checkpoint

_WIDTH, _RADIUS = 16, 5
_SLOPE, _EPSILON = 0.2, 1e-5
# Each layer's inputs and kernel side, in the order of the file. `_vi` marks the second path.
_LAYERS = {
    "1": (3, 5), "1_vi": (3, 5),
    "2": (16, 3), "2_3": (32, 1), "2_3_vi": (32, 1), "2_vi": (16, 3),
    "3": (48, 3), "3_4": (32, 1), "3_4_vi": (32, 1), "3_vi": (48, 3),
    "4": (64, 3), "4_vi": (64, 3),
}  # fmt: skip


class Network(nn.Module):
    """Maps two lumas in -1..1, as the channels of one image, to one.

    The paths run as the two halves of one tensor. Biases are dropped: the norm would cancel them.
    """

    def __init__(self, path: Path) -> None:
        super().__init__()
        checkpoint, kernels = Checkpoint(path), {}
        for name, (inputs, side) in _LAYERS.items():
            checkpoint.take(4 * _WIDTH)  # Batch norm's parameters, which the release never loads.
            kernels[name], _ = checkpoint.convolution(inputs, _WIDTH, side)

        def both_paths(name: str) -> Tensor:
            return torch.cat([kernels[name], kernels[f"{name}_vi"]])

        own, own_again, other = both_paths("1").unbind(dim=1)  # A path gets its source twice.
        first = torch.stack([own + own_again, other], dim=1)
        self.first = Conv.of(torch.cat([first[:_WIDTH], first[_WIDTH:].flip(1)]))
        self.second = Conv.of(both_paths("2"), groups=2)
        self.third, self.fourth = (SumOfConvs(both_paths(n), None, _WIDTH, groups=2) for n in "34")
        self.exchange_2, self.exchange_3 = (Conv.of(both_paths(n)) for n in ("2_3", "3_4"))
        self.last = SumOfConvs(*checkpoint.convolution(8 * _WIDTH, 1, 1), 2 * _WIDTH)

    def forward(self, pair: Tensor) -> Tensor:
        return map_tiles_in_stages(self._stages, pair, _RADIUS)

    def _stages(self, pair: Tensor) -> Stages:
        first = yield from _normalize(self.first(pair))
        second = yield from _normalize(self.second(first))
        exchanged = yield from _normalize(self.exchange_2(second))
        third = yield from _normalize(self.third([first, second, exchanged]))
        exchanged = yield from _normalize(self.exchange_3(third))
        fourth = yield from _normalize(self.fourth([first, second, third, exchanged]))
        return self.last([first, second, third, fourth]).float().tanh()


def _normalize(features: Tensor) -> Stages:
    """Instance norm and the activation, in place."""
    mean, mean_square = yield features, features.float().square()
    scale = ((mean_square - mean.square()).clamp_min(0) + _EPSILON).rsqrt()
    torch.addcmul(-mean * scale, features, scale, out=features)
    return functional.leaky_relu_(features, _SLOPE)
