"""The network of Zhang et al."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor, nn

from fusekit.nn.convolution import Conv, MergedConvs, fold_batch_norm
from fusekit.nn.tiling import map_tiles
from fusekit.nn.weights import load_checkpoint

_RADIUS = 5


class Network(nn.Module):
    """Maps N×K×C×H×W stacks, gray or RGB and of any sample type, to N×3×H×W in 0..1.

    Everything linear is folded together: the input's normalisation and its inverse, the repetition
    of gray into three channels, both batch norms, and the first two convolutions.
    """

    def __init__(
        self,
        path: Path,
        rule: Literal["max", "mean"],
        mean: Sequence[float],
        deviation: Sequence[float],
    ) -> None:
        super().__init__()
        state, self.rule = load_checkpoint(path), rule
        shift, scale = torch.tensor(mean), torch.tensor(deviation)

        def block(name: str) -> Conv:
            weights = fold_batch_norm(state[f"{name}.conv.weight"], state, f"{name}.bn")
            return Conv.of(*weights, slope=0, padding_mode="replicate")

        first = state["conv1.weight"] / scale.view(-1, 1, 1)
        bias = -(first * shift.view(-1, 1, 1)).sum(dim=(1, 2, 3))
        self.encode_color, self.encode_gray = (
            MergedConvs(Conv.of(kernel, bias, padding_mode="replicate"), block("conv2"))
            for kernel in (first, first.sum(dim=1, keepdim=True))
        )
        last = state["conv4.weight"] * scale.view(-1, 1, 1, 1), state["conv4.bias"] * scale + shift
        self.decode = nn.Sequential(block("conv3"), Conv.of(*last))

    def forward(self, stacks: Tensor) -> Tensor:
        encode = self.encode_color if stacks.shape[2] == 3 else self.encode_gray
        white = 1 if stacks.is_floating_point() else torch.iinfo(stacks.dtype).max
        features = (encode(sources.float() / white) for sources in stacks.unbind(dim=1))
        if self.rule == "max":
            return self.decode(reduce(Tensor.clamp_min_, features))
        return self.decode(reduce(Tensor.add_, features).div_(stacks.shape[1]))

    def forward_in_tiles(self, stacks: Tensor) -> Tensor:
        return map_tiles(self, stacks, _RADIUS)
