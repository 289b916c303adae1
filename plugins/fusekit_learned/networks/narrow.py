"""A convolution with too few outputs to fill a CPU's vectors."""

from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn import functional

_LANES = 16


class NarrowConv(nn.Module):
    """Compute several pixels of a row as the channels of one, with a stride and a wider kernel.

    Channels-last, that result already lies in memory as the plain convolution's does. Like
    `SumOfConvs`, this takes features of `width` channels each, and does not join them.
    """

    def __init__(self, kernel: Tensor, bias: Tensor, width: int) -> None:
        super().__init__()
        self.pixels, self.radius = _LANES // len(kernel), kernel.shape[-1] // 2
        shifts = [(shift, self.pixels - 1 - shift) for shift in range(self.pixels)]
        wide = torch.cat([functional.pad(kernel, shift) for shift in shifts])
        self.kernels = nn.ParameterList(part.contiguous() for part in wide.split(width, dim=1))
        self.bias = nn.Parameter(bias.repeat(self.pixels))

    def forward(self, *inputs: Tensor) -> Tensor:
        terms = (self._convolve(features, index) for index, features in enumerate(inputs))
        pixels = reduce(Tensor.add_, terms).permute(0, 2, 3, 1)
        pixels = pixels.unflatten(3, (self.pixels, -1)).flatten(2, 3)
        return pixels[:, :, : inputs[0].shape[3]].permute(0, 3, 1, 2)

    def _convolve(self, features: Tensor, index: int) -> Tensor:
        if lacking := -features.shape[3] % self.pixels:
            features = functional.pad(features, (0, lacking))
        bias = None if index else self.bias
        return functional.conv2d(features, self.kernels[index], bias, (1, self.pixels), self.radius)
