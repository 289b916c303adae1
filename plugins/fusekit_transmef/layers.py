"""Drop-in layers that are faster than torch's own."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


class Linear(nn.Linear):
    """`torch.nn.Linear` through oneDNN on a CPU. The default, MKL, is a third as fast on AMD's."""

    def forward(self, input: Tensor) -> Tensor:
        if not input.is_cpu or torch.is_autocast_enabled("cpu") or not _HAS_ONEDNN:
            return super().forward(input)
        pixels = input.reshape(1, -1, 1, self.in_features).permute(0, 3, 1, 2)
        kernel = self.weight.view(self.out_features, 1, 1, -1).permute(0, 3, 1, 2)
        result = torch.mkldnn_convolution(pixels, kernel, self.bias, (0, 0), (1, 1), (1, 1), 1)
        return result.permute(0, 2, 3, 1).reshape(*input.shape[:-1], self.out_features)


class ConvReLUs(nn.Sequential):
    """Padded 3×3 convolutions from each number of channels to the next, each with a ReLU."""

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        for inputs, outputs in pairwise(channels):
            self.extend([nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(inplace=True)])

    def forward(self, input: Tensor) -> Tensor:
        is_plain = torch.is_grad_enabled() or torch.is_autocast_enabled("cuda")
        if is_plain or not (input.is_cuda and torch.version.cuda):
            return super().forward(input)
        features = input.contiguous()
        for layer in (each for each in self if isinstance(each, nn.Conv2d)):
            kernel = layer.weight.clone(memory_format=torch.contiguous_format)
            features = torch.cudnn_convolution_relu(
                features, kernel, layer.bias, (1, 1), (1, 1), (1, 1), 1
            )
        return features


def join_channels(first: Tensor, second: Tensor) -> Tensor:
    """Join two N×C×H×W tensors in the first one's layout, which `torch.cat` can lose."""
    if first.is_contiguous():
        return torch.cat([first, second], dim=1)
    return torch.cat([first.movedim(1, 3), second.movedim(1, 3)], dim=3).movedim(3, 1)


_HAS_ONEDNN = torch.backends.mkldnn.is_available()
