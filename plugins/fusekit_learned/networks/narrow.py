"""A convolution with too few outputs to fill a CPU's vectors."""

from collections.abc import Iterator, Sequence
from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.nn.plain import is_plain

_LANES = 16


class NarrowConv(nn.Module):
    """Compute several pixels of a row as the channels of one, with a stride and a wider kernel.

    Channels-last, that result already lies in memory as the plain convolution's does. It takes
    one or more features of equal width, as if they were joined along their channels.
    """

    wide: Tensor

    def __init__(self, kernel: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        self.weight = nn.Parameter(kernel.contiguous())
        self.bias = None if bias is None else nn.Parameter(bias)
        self.pixels, self.radius = max(_LANES // len(kernel), 1), kernel.shape[-1] // 2
        shifts = [(shift, self.pixels - 1 - shift) for shift in range(self.pixels)]
        self.register_buffer("wide", torch.cat([functional.pad(kernel, each) for each in shifts]))

    def forward(self, *inputs: Tensor) -> Tensor:
        if is_plain():
            return functional.conv2d(torch.cat(inputs, 1), self.weight, self.bias, 1, self.radius)
        pixels = reduce(Tensor.add_, self._terms(inputs)).permute(0, 2, 3, 1)
        pixels = pixels.unflatten(3, (self.pixels, -1)).flatten(2, 3)
        return pixels[:, :, : inputs[0].shape[3]].permute(0, 3, 1, 2)

    def _terms(self, inputs: Sequence[Tensor]) -> Iterator[Tensor]:
        bias = None if self.bias is None else self.bias.repeat(self.pixels)
        for features, kernel in zip(inputs, self.wide.chunk(len(inputs), dim=1), strict=True):
            if lacking := -features.shape[3] % self.pixels:
                features = functional.pad(features, (0, lacking))
            yield functional.conv2d(features, kernel, bias, (1, self.pixels), self.radius)
            bias = None
