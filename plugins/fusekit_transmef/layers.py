"""A drop-in layer that is faster than torch's own."""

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


_HAS_ONEDNN = torch.backends.mkldnn.is_available()
