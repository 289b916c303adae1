"""The cascade of Ma et al.: one network guides the blend, and another repairs its boundary."""

from pathlib import Path

import torch
from torch import Tensor, nn

from fusekit.nn.convolution import Conv
from fusekit.nn.tiling import map_tiles
from fusekit.nn.weights import fill, load_weights

_GUIDANCE_BLOCKS = 4
_UNDAMPED_BLOCKS = 4


class Network(nn.Module):
    """Maps two RGB images, as six channels, to their fusion and its guidance map, as four."""

    def __init__(self, guidance_width: int, boundary_width: int, boundary_blocks: int) -> None:
        super().__init__()
        self.guidance = _residual_network(6, guidance_width, _GUIDANCE_BLOCKS, 1)
        self.boundary = _residual_network(7, boundary_width, boundary_blocks, 3)

    def forward(self, pairs: Tensor) -> Tensor:
        return self._repair(self._guide(pairs))

    def forward_in_tiles(self, pairs: Tensor) -> Tensor:
        """Tile each network on its own, which halves the margins."""
        guided = map_tiles(self._guide, pairs, _radius(self.guidance))
        return map_tiles(self._repair, guided, _radius(self.boundary))

    def _guide(self, pairs: Tensor) -> Tensor:
        return torch.cat([pairs, self.guidance(pairs).float()], dim=1)

    def _repair(self, guided: Tensor) -> Tensor:
        first, second, guidance = guided.split(3, dim=1)
        on_boundary = 1 - (2 * guidance - 1).abs()
        fused = second.lerp(first, guidance) + on_boundary * self.boundary(guided)
        return torch.cat([fused, guidance], dim=1)


def load(path: Path) -> Network:
    tensors, about = load_weights(path, "mmfnet")
    sizes = ("guidance_width", "boundary_width", "boundary_blocks")
    with torch.device("meta"):
        network = Network(*(about["recipe"][size] for size in sizes))
    fill(network, tensors, path)
    return network


class _Block(nn.Module):
    def __init__(self, width: int, gain: float) -> None:
        super().__init__()
        self.first, self.second, self.gain = Conv(width, width, slope=0), Conv(width, width), gain

    def forward(self, features: Tensor) -> Tensor:
        return features.add(self.second(self.first(features)), alpha=self.gain)


def _residual_network(inputs: int, width: int, blocks: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        Conv(inputs, width),
        *(_Block(width, 1 if index < _UNDAMPED_BLOCKS else 0.1) for index in range(blocks)),
        Conv(width, width),
        Conv(width, outputs),
    )


def _radius(network: nn.Module) -> int:
    return sum(isinstance(layer, Conv) for layer in network.modules())
