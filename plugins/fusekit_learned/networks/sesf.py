"""The encoder of Ma et al., and the spatial frequency of its features."""

from pathlib import Path

import torch
from torch import Tensor, nn

from fusekit.nn.tiling import Stages, map_tiles_in_stages
from fusekit.nn.weights import load_checkpoint
from fusekit_learned.networks.dense_encoder import BlockKeys, DenseEncoder, steps

_RADIUS = 5
_BLOCKS = [
    BlockKeys("features.0", "features.2", "se_f"),
    *(BlockKeys(f"conv_encode_{n}.0", f"conv_encode_{n}.2", f"se_{n}") for n in (1, 2, 3)),
]


class Network(nn.Module):
    """Maps one gray image to the squared steps between its neighbouring pixels' features."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.encoder = DenseEncoder(load_checkpoint(path), _BLOCKS)

    def forward(self, gray: Tensor) -> Tensor:
        return map_tiles_in_stages(self._stages, gray, _RADIUS)

    def _stages(self, gray: Tensor) -> Stages:
        (features,) = yield from self.encoder(gray)
        total = torch.zeros_like(features[0], dtype=torch.float32)
        for block in features:
            for step in steps(block):
                total.addcmul_(step, step)
        return total.sum(dim=1, keepdim=True)
