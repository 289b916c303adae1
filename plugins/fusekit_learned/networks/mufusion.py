"""The network of Cheng et al., and the patches that it runs on."""

from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.nn.convolution import Conv
from fusekit.nn.weights import load_checkpoint

_PATCH, _STEP = 128, 124


class Network(nn.Module):
    """Maps two lumas in 0..1, as channels, to one: the mean of the patches that cover a pixel."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        state = load_checkpoint(path)

        def layer(number: int, slope: float = 0, stride: int = 1) -> Conv:
            weights = (state[f"conv{number}.1.{term}"] for term in ("weight", "bias"))
            return Conv.of(*weights, slope=slope, stride=stride, padding_mode="reflect")

        self.full_size = nn.ModuleList([layer(1), layer(2)])
        self.halve = layer(3, stride=2)
        self.dense = nn.ModuleList(map(layer, (4, 5, 6)))
        self.decoder = nn.ModuleList(map(layer, (66, 55, 44, 33)))
        self.join, self.last = layer(22), layer(11, slope=1)

    def forward(self, pair: Tensor) -> Tensor:
        height, width = pair.shape[2:]
        rows, columns = (_mirrored_to_a_patch(length) for length in (height, width))
        if min(height, width) < _PATCH:
            pair = pair[:, :, rows[:, None], columns]
        total, cover = pair.new_zeros(2, *pair[:, :1].shape)
        starts = Counter(product(_starts(len(rows)), _starts(len(columns))))
        for (top, left), repeats in starts.items():
            patch = ..., slice(top, top + _PATCH), slice(left, left + _PATCH)
            total[patch] += repeats * self._fuse(pair[patch])
            cover[patch] += repeats
        return total.div_(cover)[..., :height, :width]

    def _fuse(self, patch: Tensor) -> Tensor:
        first = self.full_size[0](patch)
        second = self.full_size[1](first)
        skips = [self.halve(torch.cat([first, second], dim=1))]
        for layer in self.dense:
            skips.append(layer(torch.cat(skips, dim=1)))
        features = self.decoder[0](skips.pop())
        for layer in self.decoder[1:]:
            features = layer(torch.cat([skips.pop(), features], dim=1))
        features = functional.interpolate(features, scale_factor=2, mode="bicubic")
        features = self.join(torch.cat([second, features], dim=1))
        return self.last(torch.cat([first, features], dim=1)).float().tanh()


def _starts(length: int) -> list[int]:
    """The release adds a last patch even if one starts there, which then counts twice."""
    return [*range(0, length - _PATCH + 1, _STEP), length - _PATCH]


def _mirrored_to_a_patch(length: int) -> np.ndarray:
    return np.pad(np.arange(length), (0, max(_PATCH - length, 0)), mode="reflect")
