"""The TransMEF network. It encodes and decodes one plane in 0..1."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Annotated, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.nn.tiling import batch_size, map_tiles
from fusekit.options import Between, NonNegativeInt, PositiveInt
from fusekit_transmef.layers import Linear

PATCH = 16
_TOKEN = PATCH * PATCH
_HEAD = 64
_GROUP_SIDE = 16  # Patches that attend to each other, along each axis: those of a 256×256 image.


@dataclass(frozen=True, kw_only=True)
class Shape:
    """The sizes of the network. The defaults are those of the authors' release.

    Parameters
    ----------
    cnn, enhancement, decoder
        The channels of each block of two 3×3 convolutions.
    layers, heads, mlp, dropout
        The transformer's. With no layers, there is no transformer branch.
    """

    cnn: tuple[PositiveInt, ...] = (16,)
    enhancement: tuple[PositiveInt, ...] = (32, 48)
    decoder: tuple[PositiveInt, ...] = (32, 16)
    layers: NonNegativeInt = 12
    heads: PositiveInt = 16
    mlp: PositiveInt = 1024
    dropout: Annotated[float, Between(0, 0.9)] = 0.1


class Network(nn.Module):
    """A CNN branch and a transformer branch, joined by the enhancement, and a decoder."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.cnn = _blocks([1, *shape.cnn])
        self.transformer = Transformer(shape) if shape.layers else None
        self.enhancement = _blocks([shape.cnn[-1] + bool(shape.layers), *shape.enhancement])
        self.decoder = _blocks([shape.enhancement[-1], *shape.decoder])
        self.output = nn.Conv2d(shape.decoder[-1], 1, 1)
        self.radius = 2 * len(shape.cnn + shape.enhancement + shape.decoder)
        self.has_identity_channel = False

    def forward(self, planes: Tensor) -> Tensor:
        """Restore each plane of N×C×H×W on its own."""
        features = self._encode(self._with_context(planes).flatten(0, 1))
        return self._decode(features, planes.flatten(0, 1)[:, None]).reshape(planes.shape)

    def fuse(self, stacks: Tensor) -> Tensor:
        """Decode the mean of the sources' features: N×K×H×W to N×1×H×W, in bounded memory."""
        return map_tiles(self._fuse_tiles, self._with_context(stacks), self.radius)

    def reserve_identity_channel(self) -> None:
        """Carry the input through the first channel of every convolution, and never train that.

        The network starts by copying its input. From a random start, most of a short training goes
        into learning that, and the noise of later steps keeps disturbing it.
        """
        self.has_identity_channel = True
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and layer.bias is not None:
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
                nn.init.dirac_(layer.weight[:1])
                nn.init.zeros_(layer.bias)
                # The output has only that channel: it adds what it learns to the copy.
                layer.weight.register_hook(partial(_without_first, int(layer is self.output)))
                layer.bias.register_hook(partial(_without_first, 0))

    def _with_context(self, planes: Tensor) -> Tensor:
        """Put the transformer's plane beside each plane: N×K×H×W to N×K×(1 or 2)×H×W."""
        if self.transformer is None:
            return planes[:, :, None]
        context = self.transformer(planes.flatten(0, 1)).reshape(planes.shape)
        return torch.stack([planes, context.to(planes.dtype)], dim=2)

    def _fuse_tiles(self, tiles: Tensor) -> Tensor:
        count, sources, _, height, width = tiles.shape
        total = None
        for some in tiles.split(batch_size(tiles.device, count * height * width), dim=1):
            for features in self._encode(some.flatten(0, 1)).unflatten(0, (count, -1)).unbind(1):
                total = features if total is None else total.add_(features)
        assert total is not None
        return self._decode(total.div_(sources), tiles[:, :, 0])

    def _encode(self, planes: Tensor) -> Tensor:
        local = self.cnn(planes[:, :1]).permute(0, 2, 3, 1)
        context = planes[:, 1:].permute(0, 2, 3, 1).to(local.dtype)
        # Joined along the last axis, the features stay channels-last.
        return self.enhancement(torch.cat([local, context], dim=3).permute(0, 3, 1, 2))

    def _decode(self, features: Tensor, stacks: Tensor) -> Tensor:
        """Decode the mean features of N×K×H×W planes."""
        features = self.decoder(features)
        if not self.has_identity_channel or features.dtype == stacks.dtype:
            return self.output(features)
        # Half-size numbers would round the picture. It goes round them, and they only correct it.
        correction = functional.conv2d(features, _without_first(1, self.output.weight))
        return stacks.mean(dim=1, keepdim=True) + correction + cast(Tensor, self.output.bias)


class Transformer(nn.Module):
    """Turns N×H×W planes into planes of global context, through 16×16 patches.

    A plane larger than 256×256 is dealt into interleaved groups of patches: every second patch of
    every second row, say. Each group then samples the whole picture, as in training, the cost is
    linear in the area, and there are no tile borders that could show.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.embedding = Linear(_TOKEN, _TOKEN)
        self.layers = nn.Sequential(*(_Layer(shape) for _ in range(shape.layers)))

    def forward(self, planes: Tensor) -> Tensor:
        count, height, width = planes.shape
        down, across = _deal(height), _deal(width)
        padding = (0, math.prod(across) - width, 0, math.prod(down) - height)
        padded = functional.pad(planes, padding, "replicate") if any(padding) else planes
        # Axes: plane; group down, across; patch down, across; pixel down, across.
        patches = padded.reshape(count, *down, *across).permute(0, 2, 5, 1, 4, 3, 6)
        groups = patches.reshape(-1, down[0] * across[0], _TOKEN)
        size = len(groups) if self.training else 4 * batch_size(planes.device, groups[0].numel())
        groups = torch.cat(
            [self.layers(self.embedding(some).float()) for some in groups.split(size)]
        )
        context = groups.view(patches.shape).permute(0, 3, 1, 5, 4, 2, 6).reshape(padded.shape)
        return context[:, :height, :width]


def _deal(length: int) -> tuple[int, int, int]:
    """Factor a padded axis into patches per group, groups, and pixels per patch."""
    groups = math.ceil(length / (PATCH * _GROUP_SIDE))
    return math.ceil(length / (PATCH * groups)), groups, PATCH


class _Layer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(_TOKEN)
        self.qkv = Linear(_TOKEN, 3 * shape.heads * _HEAD, bias=False)
        self.attention_out = Linear(shape.heads * _HEAD, _TOKEN)
        self.mlp_norm = nn.LayerNorm(_TOKEN)
        self.mlp_in = Linear(_TOKEN, shape.mlp)
        self.mlp_out = Linear(shape.mlp, _TOKEN)
        self.dropout = nn.Dropout(shape.dropout)

    def forward(self, tokens: Tensor) -> Tensor:
        qkv = self.qkv(self.attention_norm(tokens)).unflatten(2, (3, -1, _HEAD))
        heads = functional.scaled_dot_product_attention(*qkv.permute(2, 0, 3, 1, 4))
        tokens = tokens + self.dropout(self.attention_out(heads.transpose(1, 2).flatten(2)))
        hidden = self.dropout(functional.gelu(self.mlp_in(self.mlp_norm(tokens))))
        return tokens + self.dropout(self.mlp_out(hidden))


def _without_first(axis: int, tensor: Tensor) -> Tensor:
    tensor = tensor.clone()
    tensor.select(axis, 0).zero_()
    return tensor


def _blocks(channels: Sequence[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise(channels):
        for inputs in (before, after):
            layers += [nn.Conv2d(inputs, after, 3, padding=1), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)
