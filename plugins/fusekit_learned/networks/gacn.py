"""The network of Ma et al.: SESF's encoder, and layers that turn its activity into a decision."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.nn.convolution import Conv, batch_norm_terms
from fusekit.nn.tiling import Stages, map_tiles_in_stages
from fusekit.nn.weights import load_checkpoint
from fusekit_learned.networks.dense_encoder import WIDTH, BlockKeys, DenseEncoder, steps

_RADIUS, _WINDOW = 29, 11
_STEEPNESS = 1000


class Network(nn.Module):
    """Maps 1×2×H×W grays to a decision, which is near 1 where the first is the sharper."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        state = load_checkpoint(path)
        blocks = (BlockKeys(*_keys(f"feature_extraction_conv{n}"), f"se_{n}") for n in range(4))
        self.encoder = DenseEncoder(state, blocks)
        self.decide = nn.Sequential(_Gate(state["se_4.fc.0.weight"]))
        for n in range(1, 5):
            self.decide.append(_Block(state, *_keys(f"decision_path_conv{n}")))
            self.decide.append(_Gate(state[f"se_{4 + n}.fc.0.weight"]))

    def forward(self, pair: Tensor) -> Tensor:
        return map_tiles_in_stages(self._stages, pair, _RADIUS)

    def _stages(self, pair: Tensor) -> Stages:
        first, second = yield from self.encoder(*pair.split(1, dim=1))
        votes = torch.cat(list(map(self._vote, first, second)), dim=1)
        del first, second
        return (_STEEPNESS * self.decide(votes).float()).sigmoid_()

    def _vote(self, first: Tensor, second: Tensor) -> Tensor:
        """Compare each channel's activity. The window sum is linear, so it serves both at once."""
        lead = torch.zeros_like(first)
        for sign, features in [(1, first), (-1, second)]:
            for step in steps(features):
                lead.addcmul_(step, step, value=sign)
        # Running sums would be quicker, but the steepness amplifies their noise.
        line, margin = lead.new_ones(WIDTH, 1, 1, _WINDOW), _WINDOW // 2
        lead = functional.conv2d(lead, _STEEPNESS * line, padding=(0, margin), groups=WIDTH)
        return functional.conv2d(lead, line.mT, padding=(margin, 0), groups=WIDTH).sigmoid_()


class _Block(nn.Module):
    """Convolution, ReLU and then batch norm, which therefore cannot be folded."""

    def __init__(self, state: Mapping[str, Tensor], convolution: str, norm: str) -> None:
        super().__init__()
        self.conv = Conv.of(state[f"{convolution}.weight"], state[f"{convolution}.bias"], slope=0)
        scale, shift = batch_norm_terms(state, norm)
        self.scale = nn.Parameter(scale.view(-1, 1, 1))
        self.shift = nn.Parameter(shift.view(-1, 1, 1))

    def forward(self, features: Tensor) -> Tensor:
        features = self.conv(features)
        return torch.addcmul(self.shift, features, self.scale, out=features)


class _Gate(nn.Module):
    """Spatial attention, in place."""

    def __init__(self, kernel: Tensor) -> None:
        super().__init__()
        self.conv = Conv.of(kernel)

    def forward(self, features: Tensor) -> Tensor:
        return features.mul_(self.conv(features).sigmoid_())


def _keys(block: str) -> tuple[str, str]:
    return f"{block}.{block}_Conv2d", f"{block}.{block}_BatchNorm"
