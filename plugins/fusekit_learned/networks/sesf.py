"""The encoder of Ma et al., and the spatial frequency of its features."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.nn.convolution import SumOfConvs, batch_norm_terms
from fusekit.nn.tiling import Stages, map_tiles_in_stages
from fusekit.nn.weights import load_checkpoint

_WIDTH, _RADIUS = 16, 5
_BLOCKS = {"features": "se_f", **{f"conv_encode_{n}": f"se_{n}" for n in (1, 2, 3)}}


class Network(nn.Module):
    """Maps one gray image to the squared steps between its neighbouring pixels' features."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        state = load_checkpoint(path)
        self.blocks = nn.ModuleList(_Block(state, *names) for names in _BLOCKS.items())

    def forward(self, gray: Tensor) -> Tensor:
        return map_tiles_in_stages(self._stages, gray, _RADIUS)

    def _stages(self, gray: Tensor) -> Stages:
        features: list[Tensor] = []
        for block in self.blocks:
            features.append((yield from block(features or [gray])))
        return _squared_steps(features)


class _Block(nn.Module):
    """Convolution, ReLU, batch norm and channel attention. The last two take one pass together."""

    scale: Tensor
    shift: Tensor
    squeeze: Tensor
    excite: Tensor

    def __init__(self, state: Mapping[str, Tensor], name: str, attention: str) -> None:
        super().__init__()
        self.conv = SumOfConvs(state[f"{name}.0.weight"], state[f"{name}.0.bias"], _WIDTH)
        scale, shift = batch_norm_terms(state, f"{name}.2")
        self.register_buffer("scale", scale)
        self.register_buffer("shift", shift)
        self.register_buffer("squeeze", state[f"{attention}.fc.0.weight"])
        self.register_buffer("excite", state[f"{attention}.fc.2.weight"])

    def forward(self, inputs: list[Tensor]) -> Stages:
        features = self.conv(inputs).relu_()
        (mean,) = yield (features,)
        normalized_mean = self.scale * mean.flatten() + self.shift
        attention = (self.excite @ (self.squeeze @ normalized_mean).relu()).sigmoid()
        scale, shift = ((attention * term).view(-1, 1, 1) for term in (self.scale, self.shift))
        return torch.addcmul(shift, features, scale, out=features)


def _squared_steps(features: list[Tensor]) -> Tensor:
    """Compare each pixel with those to its left and above it. Outside, features are zero."""
    total = torch.zeros_like(features[0], dtype=torch.float32)
    for block in features:
        padded = functional.pad(block, (1, 0, 1, 0))
        for neighbour in (padded[..., 1:, :-1], padded[..., :-1, 1:]):
            step = block - neighbour
            total.addcmul_(step, step)
    return total.sum(dim=1, keepdim=True)
