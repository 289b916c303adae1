"""The network of Cheng et al., and the patches that it runs on."""

from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.nn.convolution import Conv
from fusekit.nn.plain import is_plain
from fusekit.nn.weights import load_checkpoint
from fusekit_learned.networks.reflection import reflected

_PATCH, _STEP = 128, 124
_CUBIC_TAPS = (-9, -27, 67, 225, 225, 67, -27, -9)  # In 256ths, half a pixel apart; a = -0.75.


class Network(nn.Module):
    """Maps two lumas in 0..1, as channels, to one: the mean of the patches that cover a pixel."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        state = load_checkpoint(path)

        def layer(number: int, slope: float = 0, stride: int = 1) -> Conv:
            weights = (state[f"conv{number}.1.{term}"] for term in ("weight", "bias"))
            return Conv.of(*weights, slope=slope, stride=stride, padding=0)

        self.first, self.second, self.halve = layer(1), layer(2), layer(3, stride=2)
        self.dense = nn.ModuleList(map(layer, (4, 5, 6)))
        self.decoder = nn.ModuleList(map(layer, (66, 55, 44, 33)))
        self.join, self.last = layer(22), layer(11, slope=1)

    def forward(self, pair: Tensor) -> Tensor:
        total, cover = pair.new_zeros(2, *pair[:, :1].shape)
        for (top, left), repeats in Counter(product(*map(_starts, pair.shape[2:]))).items():
            place = ..., slice(top, top + _PATCH), slice(left, left + _PATCH)
            height, width = pair[place].shape[2:]
            total[place] += repeats * self._fuse(_filled(pair[place]))[..., :height, :width]
            cover[place] += repeats
        return total.div_(cover)

    def _fuse(self, patch: Tensor) -> Tensor:
        first = self.first(reflected(patch))
        second = self.second(reflected(first))
        skips = [self.halve(reflected(first, second))]
        for layer in self.dense:
            skips.append(layer(reflected(*skips)))
        features = self.decoder[0](reflected(skips.pop()))
        for layer in self.decoder[1:]:
            features = layer(reflected(skips.pop(), features))
        features = self.join(reflected(second, _doubled(features)))
        return self.last(reflected(first, features)).float().tanh()


def _doubled(features: Tensor) -> Tensor:
    """Enlarge by torch's bicubic interpolation, which as a convolution is 25 times as fast."""
    if is_plain():
        return functional.interpolate(features, scale_factor=2, mode="bicubic")
    taps, channels = features.new_tensor(_CUBIC_TAPS) / 256, features.shape[1]
    kernel = torch.outer(taps, taps).expand(channels, 1, -1, -1)
    padded = functional.pad(features, (2,) * 4, "replicate")
    return functional.conv_transpose2d(padded, kernel, stride=2, padding=7, groups=channels)


def _starts(length: int) -> list[int]:
    """The release adds a last patch even if one starts there, which then counts twice."""
    return [*range(0, length - _PATCH + 1, _STEP), max(length - _PATCH, 0)]


def _filled(patch: Tensor) -> Tensor:
    """Mirror an image that is smaller than a patch, as often as it takes. The release fails."""
    for axis in (2, 3):
        if lacking := _PATCH - patch.shape[axis]:
            places = np.pad(np.arange(patch.shape[axis]), (0, lacking), mode="reflect")
            patch = patch.index_select(axis, torch.from_numpy(places).to(patch.device))
    return patch
