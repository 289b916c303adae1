"""The network of Prabhakar et al."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.nn.tiling import map_tiles

_RADIUS, _SLOPE = 13, 0.01


class Network(nn.Module):
    """Maps two lumas, as channels, to their fusion times some positive factor.

    In float32 on a CPU it runs channels-first, to add its sums in the order that the reference
    outputs have. The final stretch turns a level that rounds the other way into two or three.
    """

    def __init__(self, path: Path) -> None:
        super().__init__()
        with np.load(path, allow_pickle=False) as archive:
            kernels = [_kernel(archive[f"arr_{index}"]) for index in range(6)]
        self.encoder, self.decoder = nn.ParameterList(kernels[:2]), nn.ParameterList(kernels[2:])

    def forward(self, pairs: Tensor) -> Tensor:
        return map_tiles(self._fuse, pairs, _RADIUS)

    def _fuse(self, pairs: Tensor) -> Tensor:
        first, second = (_layers(self.encoder, luma) for luma in pairs.split(1, dim=1))
        return _layers(self.decoder, first.add_(second))


def _layers(kernels: Iterable[Tensor], features: Tensor) -> Tensor:
    is_exact = features.is_cpu and not torch.is_autocast_enabled("cpu")
    layout = torch.contiguous_format if is_exact else torch.preserve_format
    for kernel in kernels:
        features = functional.conv2d(features, kernel.clone(memory_format=layout), padding="same")
        functional.leaky_relu_(features, _SLOPE)
    return features


def _kernel(stored: np.ndarray) -> Tensor:
    """Flip a kernel, which was trained for true convolution, and scale it down.

    The released output reaches 6e8, beyond float16. With no biases, a factor on a kernel is only
    a factor on the output, and a power of two does not even change the rounding.
    """
    kernel = torch.from_numpy(stored).flip(2, 3)
    return kernel / 2 ** kernel.flatten(1).norm(dim=1).max().log2().ceil()
