"""The DenseNet of Xu et al."""

from itertools import pairwise
from pathlib import Path

from torch import Tensor, nn

from fusekit.nn.convolution import Conv
from fusekit.nn.passes import map_windows
from fusekit_learned.networks.reflection import reflected
from fusekit_learned.networks.tensorflow import Checkpoint

_GROWTH, _DENSE_LAYERS = 44, 5
_DECODER = (_GROWTH * (_DENSE_LAYERS + 1), 128, 64, 32)
_RADIUS = 10
_TILE_SIDE = 128  # Features of over 32 MiB get fresh pages from the system at every layer.


class Network(nn.Module):
    """Maps two lumas in 0..1, as channels, to one."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        checkpoint = Checkpoint(path)

        def layer(inputs: int, outputs: int, slope: float = 0.2) -> Conv:
            return Conv.of(*checkpoint.convolution(inputs, outputs, 3), slope=slope, padding=0)

        self.first = layer(2, _GROWTH)
        self.dense = nn.ModuleList(
            layer(_GROWTH * (index + 1), _GROWTH) for index in range(_DENSE_LAYERS)
        )
        self.decoder = nn.ModuleList(layer(*widths) for widths in pairwise(_DECODER))
        self.last = layer(_DECODER[-1], 1, slope=1)

    def forward(self, pairs: Tensor) -> Tensor:
        return map_windows(self._fuse, pairs, 1, _RADIUS, _TILE_SIDE)

    def _fuse(self, pairs: Tensor) -> Tensor:
        features = [self.first(reflected(pairs))]
        for layer in self.dense:
            features.insert(0, layer(reflected(*features)))
        for layer in self.decoder:
            features = [layer(reflected(*features))]
        return self.last(reflected(*features)).float().tanh() / 2 + 0.5
