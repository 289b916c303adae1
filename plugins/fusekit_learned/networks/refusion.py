"""The transformer of Bai et al., whose attention is between channels."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.nn.convolution import Conv
from fusekit.nn.passes import map_windows, update_by_tiles, windows
from fusekit.nn.plain import is_plain
from fusekit.nn.weights import load_checkpoint

_WIDTH = 32
_TILE_SIDE = 96
_NORM_EPSILON, _LEAST_LENGTH = 1e-5, 1e-12
# A dilation means nothing to a 1×1 kernel. It makes torch use oneDNN on a single thread too, which
# is over twice as fast here as its matrix product.
_ONE_DNN = 2

State = Mapping[str, Tensor]


class Network(nn.Module):
    """Maps two lumas in 0..1, as channels, to one.

    All five stages are of one form, on 32 channels. Until the sources are mixed, each has half of
    those. One tensor holds the whole image's features, and each stage overwrites it.
    """

    def __init__(self, path: Path) -> None:
        super().__init__()
        state = load_checkpoint(path)
        kernels = [state[f"project_in_{n}.weight"] for n in (1, 2)]
        self.first = Conv.of(torch.cat(kernels), groups=2)
        self.stages = nn.ModuleList(
            [
                *(_blocks(state, f"encoder1.{n}", f"encoder2.{n}") for n in (0, 1)),
                _exchange(state),
                *(_blocks(state, f"decoder.{n}") for n in (0, 1)),
            ]
        )
        self.last = nn.Sequential(
            Conv.of(state["project_out_0.weight"], slope=0.01),
            Conv.of(state["project_out_1.weight"]),
        )

    def forward(self, pair: Tensor) -> Tensor:
        features = map_windows(self.first, pair, _WIDTH, 1, _TILE_SIDE)
        for stage in self.stages:
            stage(features)
        return map_windows(self.last, features, 1, 2, _TILE_SIDE).sigmoid_()


class _Norm(nn.Module):
    """Layer norm of each pixel, within each group of channels."""

    centring: Tensor

    def __init__(self, state: State, names: Sequence[str]) -> None:
        super().__init__()
        self.scale, self.shift = (
            nn.Parameter(torch.cat([state[f"{name}.body.{term}"] for name in names]))
            for term in ("weight", "bias")
        )
        self.width = _WIDTH // len(names)
        centring = torch.block_diag(*[torch.eye(self.width) - 1 / self.width] * len(names))
        self.register_buffer("centring", centring[..., None, None])

    def forward(self, features: Tensor) -> Tensor:
        """For so few channels, these steps are twice as fast as torch's layer norm."""
        if is_plain():
            pixels = functional.layer_norm(self._grouped(features), [self.width], eps=_NORM_EPSILON)
        else:
            pixels = self._grouped(functional.conv2d(features, self.centring, dilation=_ONE_DNN))
            variance = torch.linalg.vector_norm(pixels, dim=4, keepdim=True).square_() / self.width
            pixels *= variance.add_(_NORM_EPSILON).rsqrt_()
        pixels = pixels.flatten(3)
        return torch.addcmul(self.shift, pixels, self.scale, out=pixels).permute(0, 3, 1, 2)

    def _grouped(self, features: Tensor) -> Tensor:
        return features.float().permute(0, 2, 3, 1).unflatten(3, (-1, self.width))


class _Attention(nn.Module):
    """Each head mixes its channels of the value, by how alike those of query and key are."""

    def __init__(
        self,
        norm: nn.Module,
        expansions: Sequence[nn.Module],
        temperatures: Sequence[Tensor],
        projections: Sequence[Tensor],
    ) -> None:
        super().__init__()
        self.norm = norm
        self.query, self.key, self.value = expansions
        self.temperatures = nn.Parameter(torch.cat(list(temperatures)))
        self.projections = nn.Parameter(torch.stack(list(projections)).flatten(2))

    def survey(self, features: Tensor) -> Tensor:
        """Return the 1×1 kernel that does the heads' mixing on this image, and then projects."""
        products, squares = features.new_zeros(_WIDTH, _WIDTH), features.new_zeros(2, _WIDTH)
        for tile, window in windows(features, 1, _TILE_SIDE):
            normed = self.norm(window)
            query, key = (
                part(normed)[0, :, *tile.inside].permute(1, 2, 0).float().contiguous()
                for part in (self.query, self.key)
            )
            products += self._products(query, key)
            squares += torch.stack([part.square_().sum(dim=0).sum(dim=0) for part in (query, key)])
        cosines = products / torch.outer(*squares.sqrt().clamp_min(_LEAST_LENGTH))
        heads = len(self.temperatures)
        rows = cosines.chunk(heads)
        scores = torch.stack([row.chunk(heads, dim=1)[head] for head, row in enumerate(rows)])
        mixings = (scores * self.temperatures).softmax(dim=2).chunk(len(self.projections))
        kernels = self.projections @ torch.stack([torch.block_diag(*each) for each in mixings])
        return kernels.flatten(0, 1)[..., None, None]

    def _products(self, query: Tensor, key: Tensor) -> Tensor:
        """One product of all the channels is faster than one for each head, which would do."""
        blocks = len(self.temperatures) if is_plain() else 1
        query, key = (
            each.view(-1, blocks, _WIDTH // blocks).transpose(0, 1) for each in (query, key)
        )
        # Given `out`, autocast leaves these long sums in float32.
        return torch.block_diag(*torch.bmm(query.mT, key, out=query.new_empty(0)))

    def forward(self, features: Tensor, kernel: Tensor) -> Tensor:
        value, groups = self.value(self.norm(features)), len(self.projections)
        return functional.conv2d(value, kernel, dilation=_ONE_DNN, groups=groups)


class _SwapHalves(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return torch.cat(features.chunk(2, dim=1)[::-1], dim=1)


class _Stage(nn.Module):
    """Attention, and then a gated feed-forward layer. Each adds to the features, in place."""

    def __init__(
        self, attention: _Attention, norm: nn.Module, gate: nn.Module, gated: nn.Module, last: Conv
    ) -> None:
        super().__init__()
        self.attention, self.norm = attention, norm
        self.gate, self.gated, self.last = gate, gated, last

    def forward(self, features: Tensor) -> None:
        kernel = self.attention.survey(features)

        def advance(tile: Tensor) -> Tensor:
            normed = self.norm(tile.add_(self.attention(tile, kernel)))
            return tile.add_(self.last(functional.gelu(self.gate(normed)).mul_(self.gated(normed))))

        update_by_tiles(advance, features, 2, _TILE_SIDE)


def _blocks(state: State, *names: str) -> _Stage:
    """Set blocks side by side, each on its own share of the channels."""

    def keys(key: str) -> list[str]:
        return [f"{name}.{key}" for name in names]

    attention = _Attention(
        _Norm(state, keys("norm1")),
        _expansions(state, keys("attn.qkv"), keys("attn.qkv_dwconv"), parts=3),
        [state[key] for key in keys("attn.temperature")],
        _kernels(state, keys("attn.project_out")),
    )
    gate, gated = _expansions(state, keys("ffn.project_in"), keys("ffn.dwconv"), parts=2)
    last = _pointwise(_kernels(state, keys("ffn.project_out")))
    return _Stage(attention, _Norm(state, keys("norm2")), gate, gated, last)


def _exchange(state: State) -> _Stage:
    """The fusion module: each source answers the other's query, and both set the gate."""

    def keys(pattern: str) -> list[str]:
        return [f"FM.{pattern.format(n)}" for n in (1, 2)]

    query, key, value = _expansions(state, keys("qkv{}"), keys("qkv{}_dwconv"), parts=3)
    attention = _Attention(
        nn.Identity(),
        [nn.Sequential(query, _SwapHalves()), key, value],
        [state[key] for key in keys("temperature{}")],
        _kernels(state, keys("project_mid{}")),
    )
    (gate,) = _expansions(state, ["FM.project_E"], ["FM.project_E_d"], parts=1)
    (gated,) = _expansions(state, keys("project_E{}"), keys("project_E{}_d"), parts=1)
    last = _pointwise([torch.cat(_kernels(state, keys("project_out{}")), dim=1)])
    return _Stage(attention, nn.Identity(), gate, gated, last)


def _expansions(
    state: State, pointwise: Sequence[str], depthwise: Sequence[str], parts: int
) -> list[nn.Module]:
    """Set pairs of a 1×1 and a depthwise convolution side by side, and split their outputs."""
    layers: list[nn.Module] = []
    for part in range(parts):
        first, second = (
            [kernel.chunk(parts)[part] for kernel in _kernels(state, names)]
            for names in (pointwise, depthwise)
        )
        kernel = torch.cat(second)
        layers.append(nn.Sequential(_pointwise(first), Conv.of(kernel, groups=len(kernel))))
    return layers


def _pointwise(kernels: list[Tensor]) -> Conv:
    return Conv.of(torch.cat(kernels), groups=len(kernels), dilation=_ONE_DNN)


def _kernels(state: State, names: Sequence[str]) -> list[Tensor]:
    return [state[f"{name}.weight"] for name in names]
