"""The context aggregation network of Ma et al."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.nn.convolution import Conv
from fusekit.nn.tiling import channel_sums
from fusekit.nn.weights import load_checkpoint
from fusekit_learned.networks.checkpoints import NUMPY_SCALARS

_DILATIONS = (1, 2, 4, 8, 16, 1)
_SLOPE, _EPSILON = 0.2, 1e-5


class Network(nn.Sequential):
    """Maps the low-resolution luma of a source to its weight map."""

    def __init__(self, path: Path) -> None:
        state = load_checkpoint(path, also=NUMPY_SCALARS)["state_dict"]
        super().__init__(
            *(_Layer(state, 3 * index, dilation) for index, dilation in enumerate(_DILATIONS)),
            Conv.of(state["lr.18.weight"], state["lr.18.bias"]),
        )


class _Layer(nn.Module):
    """A dilated convolution, then a trained mix of its output and that output's instance norm."""

    kept: Tensor
    gain: Tensor
    bias: Tensor

    def __init__(self, state: Mapping[str, Tensor], position: int, dilation: int) -> None:
        super().__init__()
        self.conv = Conv.of(state[f"lr.{position}.weight"], dilation=dilation)
        norm = f"lr.{position + 1}"
        self.register_buffer("kept", state[f"{norm}.w_0"])
        for ours, theirs in {"gain": "weight", "bias": "bias"}.items():
            mixed = state[f"{norm}.w_1"] * state[f"{norm}.in_norm.{theirs}"]
            self.register_buffer(ours, mixed.view(-1, 1, 1))

    def forward(self, features: Tensor) -> Tensor:
        features = self.conv(features).float()
        mean = _mean(features)
        variance = _mean(features.sub_(mean).square())
        scale = self.kept + self.gain * (variance + _EPSILON).rsqrt()
        torch.addcmul(self.kept * mean + self.bias, features, scale, out=features)
        return functional.leaky_relu_(features, _SLOPE)


def _mean(features: Tensor) -> Tensor:
    return channel_sums(features) / (features.shape[2] * features.shape[3])
