"""The part of StackMFF V4 that sees one frame: a U-Net on the first blocks of MobileNetV3."""

from collections.abc import Callable, Mapping
from itertools import count
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_weights

from fusekit.nn.convolution import Conv
from fusekit.nn.tiling import channel_sums, map_tiles

State: TypeAlias = Mapping[str, Tensor]

CELL = 4  # The side of a pixel of `UNet.forward`'s result, in pixels of `UNet.head`'s.
_PREFIX = "feature_extraction"
_STEM_RADIUS, _STEM_TILE_SIDE = 12, 512
_BLOCK_EPSILON, _UNIT_EPSILON = 1e-3, 1e-6


class UNet(nn.Module):
    """Maps a gray frame to features at a quarter of its size, which `head` enlarges.

    The head is local, so it can wait until a tile is needed. A frame then takes a fifth of the
    memory.
    """

    def __init__(self, state: State) -> None:
        super().__init__()

        def blocks(*layouts: _Layout) -> nn.Sequential:
            return nn.Sequential(*(_InvertedResidual(state, layout) for layout in layouts))

        def unit(name: str, resample: Callable[[Tensor], Tensor]) -> Unit:
            return Unit(state, f"{_PREFIX}.{name}", resample)

        self.stem = nn.Sequential(
            Conv.of(state[f"{_PREFIX}.firstconv.weight"], stride=2),
            *blocks(_Layout("encoder1.0", expands=False), _Layout("encoder1.1", stride=2)),
        )
        self.widen = blocks(_Layout("encoder2.0"))
        self.down = nn.ModuleList(
            [
                blocks(
                    _Layout("encoder2.1", stride=2, attends=True),
                    _Layout("encoder2.2", attends=True),
                ),
                blocks(
                    _Layout("encoder3.0", attends=True),
                    _Layout("encoder3.1", stride=2, activation=nn.Hardswish),
                    _Layout("encoder3.2", activation=nn.Hardswish),
                    _Layout("encoder3.3", activation=nn.Hardswish),
                ),
                *(unit(f"stages.{n}", _halve) for n in range(3)),
            ]
        )
        names = "up_stages1.0", "up_stages1.1", "up_stages1.2", "up_stages2.0", "up_stages2.1"
        self.up = nn.ModuleList(unit(name, _double) for name in names)
        self.head = nn.Sequential(
            unit("up_stages2.2", _double),
            unit("final.0", _double),
            _plain(state, f"{_PREFIX}.final.1"),
        )

    def forward(self, gray: Tensor) -> Tensor:
        features = map_tiles(self.stem, gray, _STEM_RADIUS, stride=CELL, cpu_side=_STEM_TILE_SIDE)
        skips = [features.contiguous(memory_format=torch.channels_last)]
        features = self.widen(skips[0])
        for stage in self.down:
            skips.append(features := stage(features))
        skips.pop()
        for stage in self.up:
            features = stage(features)
            features += resize(skips.pop(), features.shape[2:])
        return features


class Unit(nn.Module):
    """Two 1×1 convolutions, a change of size, and a depthwise convolution."""

    def __init__(
        self, state: State, name: str, resample: Callable[[Tensor], Tensor] = lambda same: same
    ) -> None:
        super().__init__()
        self.mix = nn.Sequential(
            _folded(state, f"{name}.conv1.0", f"{name}.conv1.1", _UNIT_EPSILON),
            nn.ReLU(inplace=True),
            _folded(state, f"{name}.conv2.0", f"{name}.conv2.1", _UNIT_EPSILON),
        )
        self.resample = resample
        self.spread = _folded(state, f"{name}.act", f"{name}.act.bn", _UNIT_EPSILON)

    def forward(self, features: Tensor) -> Tensor:
        return self.spread(self.resample(self.mix(features)).relu_())


class _Layout(NamedTuple):
    name: str
    stride: int = 1
    expands: bool = True
    attends: bool = False
    activation: type[nn.ReLU | nn.Hardswish] = nn.ReLU


class _InvertedResidual(nn.Module):
    def __init__(self, state: State, layout: _Layout) -> None:
        super().__init__()
        parts = (f"{_PREFIX}.{layout.name}.block.{n}" for n in count())

        def conv(name: str, stride: int = 1) -> Conv:
            return _folded(state, f"{name}.0", f"{name}.1", _BLOCK_EPSILON, stride)

        layers: list[nn.Module] = []
        if layout.expands:
            layers += [conv(next(parts)), layout.activation(inplace=True)]
        layers += [conv(next(parts), layout.stride), layout.activation(inplace=True)]
        if layout.attends:
            layers.append(_ChannelAttention(state, next(parts)))
        self.layers = nn.Sequential(*layers, conv(next(parts)))

    def forward(self, features: Tensor) -> Tensor:
        result = self.layers(features)
        return result.add_(features) if result.shape == features.shape else result


class _ChannelAttention(nn.Module):
    def __init__(self, state: State, name: str) -> None:
        super().__init__()
        self.gains = nn.Sequential(
            _plain(state, f"{name}.fc1"), nn.ReLU(), _plain(state, f"{name}.fc2"), nn.Hardsigmoid()
        )

    def forward(self, features: Tensor) -> Tensor:
        return features.mul_(self.gains(channel_sums(features) / features.shape[2:].numel()))


def resize(features: Tensor, size: tuple[int, ...]) -> Tensor:
    if features.shape[2:] == size:
        return features
    return functional.interpolate(features, size, mode="bilinear")


def _double(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2, mode="bilinear")


def _halve(features: Tensor) -> Tensor:
    return functional.max_pool2d(features, 2)


def _plain(state: State, name: str) -> Conv:
    return _conv(state[f"{name}.weight"], state[f"{name}.bias"])


def _folded(state: State, name: str, norm: str, epsilon: float, stride: int = 1) -> Conv:
    """Return a convolution with the batch norm after it."""
    mean, variance, gain, shift = (
        state[f"{norm}.{term}"] for term in ("running_mean", "running_var", "weight", "bias")
    )
    kernel, bias = fuse_conv_bn_weights(
        state[f"{name}.weight"], state.get(f"{name}.bias"), mean, variance, epsilon, gain, shift
    )
    return _conv(kernel, bias, stride)


def _conv(kernel: Tensor, bias: Tensor, stride: int = 1) -> Conv:
    """Wrap a kernel, which is either depthwise or 1×1."""
    if kernel.shape[1] == 1:
        return Conv.of(kernel, bias, stride=stride, groups=len(kernel))
    # Dilation means nothing to one tap, but on one thread it gets us oneDNN, at twice the speed.
    return Conv.of(kernel, bias, dilation=2)
