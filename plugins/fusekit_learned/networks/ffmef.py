"""The network of Zheng et al., which predicts filters for each pixel of each source."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.nn.passes import map_bands, row_bands, windows
from fusekit.nn.tiling import channel_sums
from fusekit.nn.weights import load_checkpoint
from fusekit_learned.networks.narrow import NarrowConv

_WIDTH, _SLOPE, _EPSILON = 4, 0.2, 1e-5
_FILTER_RADIUS, _TILE_SIDE = 3, 256

State = Mapping[str, Tensor]


class Network(nn.Module):
    """Maps two lumas in 0..1, as channels, to one."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        state = load_checkpoint(path)["model"]
        self.encoder = _Encoder(state)
        self.filters = nn.ModuleList(_Filter(state, n) for n in (1, 2, 3))

    def forward(self, pair: Tensor) -> Tensor:
        first, second = (self.encoder(luma) for luma in pair.split(1, dim=1))
        output = torch.zeros_like(pair[:, :1])
        for tile, lumas in windows(pair, _FILTER_RADIUS, _TILE_SIDE):
            for layer, *features in zip(self.filters, first, second, strict=True):
                both = torch.cat([each[..., *tile.window] for each in features])
                output[..., *tile.core] += layer(both, lumas.transpose(0, 1))[..., *tile.inside]
        return output


class _Encoder(nn.Module):
    """Maps a luma to three sets of features, the last computed first."""

    def __init__(self, state: State) -> None:
        super().__init__()
        self.first = _conv(state, "preconv")
        places = "dowm1", "dowm2", "up2", "up1"  # The release's spelling.
        self.blocks = nn.ModuleDict(
            {name: _Residual(state, f"encode.layer_{name}.body.0") for name in (*places, "bottom")}
        )
        self.steps = nn.ModuleDict(
            {name: _Step(state, f"encode.{name}.conv", name.startswith("up")) for name in places}
        )
        skips, merges = [f"encode.skip{n}" for n in range(1, 7)], ["encode.fus1", "encode.fus2"]
        self.skips = nn.ModuleList(
            _Skip(state, name, _Step(state, f"{name}.body")) for name in skips
        )
        self.merges = nn.ModuleList(
            _Skip(state, name, _Residual(state, f"{name}.body.0")) for name in merges
        )

    def forward(self, luma: Tensor) -> list[Tensor]:
        """Features are let go once they are spent: each takes 16 bytes a pixel."""
        blocks, steps, skips, merges = self.blocks, self.steps, self.skips, self.merges
        start = map_bands(self.first, luma)
        early = blocks["dowm1"](start)
        features = skips[0](start, steps["dowm1"](early))
        later = blocks["dowm2"](features)
        features = skips[2](start, skips[1](features, steps["dowm2"](later)))
        del start
        bottom = blocks["bottom"](features)
        features = skips[3](bottom, steps["up2"](bottom))
        middle = merges[1](later, blocks["up2"](features))
        del later
        features = skips[4](middle, steps["up1"](middle))
        features = skips[5](bottom, blocks["up1"](features))
        return [merges[0](early, features), middle, bottom]


class _Norm(nn.Module):
    """Instance norm of the first channels, as many as it has weights for. It works in place."""

    def __init__(self, state: State, name: str) -> None:
        super().__init__()
        self.scale, self.shift = (nn.Parameter(state[f"{name}.{t}"]) for t in ("weight", "bias"))

    def forward(self, features: Tensor) -> Tensor:
        height, width = features.shape[2:]
        # Four channels would not fill a vector, so whole rows are taken, with the terms repeated.
        rows = features.permute(0, 2, 3, 1).view(height, -1)
        mean = channel_sums(features).flatten() / (height * width)
        means = mean.repeat(width)
        squares = [(rows[band] - means).square_().sum(dim=0) for band in row_bands(features)]
        variance = torch.stack(squares).view(-1, _WIDTH).sum(dim=0) / (height * width)
        count, scale, shift = len(self.scale), torch.ones_like(mean), torch.zeros_like(mean)
        scale[:count] = self.scale * (variance[:count] + _EPSILON).rsqrt()
        shift[:count] = self.shift - mean[:count] * scale[:count]
        torch.addcmul(shift.repeat(width), rows, scale.repeat(width), out=rows)
        return features


class _Residual(nn.Module):
    def __init__(self, state: State, name: str) -> None:
        super().__init__()
        self.first, self.second = _conv(state, f"{name}.conv_1"), _conv(state, f"{name}.conv_2.0")
        self.norm, self.identity = _Norm(state, f"{name}.norm"), _conv(state, f"{name}.identity")

    def forward(self, *inputs: Tensor) -> Tensor:
        features = functional.leaky_relu_(self.norm(map_bands(self.first, *inputs)), _SLOPE)
        return map_bands(self._finish, features, *inputs, out=features)

    def _finish(self, features: Tensor, *inputs: Tensor) -> Tensor:
        return functional.leaky_relu_(self.second(features), _SLOPE).add_(self.identity(*inputs))


class _Step(nn.Module):
    def __init__(self, state: State, name: str, is_transposed: bool = False) -> None:
        super().__init__()
        kernel = state[f"{name}.0.weight"]
        kernel = kernel.transpose(0, 1).flip(2, 3) if is_transposed else kernel
        self.conv = NarrowConv(kernel, state[f"{name}.0.bias"])
        self.norm = _Norm(state, f"{name}.1")

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.norm(map_bands(self.conv, *inputs)).relu_()


class _Skip(nn.Module):
    """A trained mix of the new features with what a `body` makes of the old and the new."""

    def __init__(self, state: State, name: str, body: nn.Module) -> None:
        super().__init__()
        self.body, self.alphas = body, nn.ParameterList(state[f"{name}.alpha{n}"] for n in (1, 2))

    def forward(self, old: Tensor, new: Tensor) -> Tensor:
        return self.body(old, new).mul_(self.alphas[0]).addcmul_(new, self.alphas[1])


class _Filter(nn.Module):
    """Filter both lumas with kernels of side ``2 n - 1`` that their features predict, and add.

    The last layer makes each pixel's kernel a mix of a few fixed ones. It is cheaper to filter
    with those, and to mix the results.
    """

    def __init__(self, state: State, n: int) -> None:
        super().__init__()
        attention, predictor = (f"{part}{n}.spatial_attention" for part in ("sca", "kp"))
        self.compare, self.shares = (_conv(state, f"{attention}.{index}") for index in (0, 2))
        self.hidden, self.mix = (_conv(state, f"{predictor}.{index}") for index in (0, 2))
        kernels = [state[f"{predictor}.4.weight"].flatten(1).T, state[f"{predictor}.4.bias"][None]]
        self.fixed = NarrowConv(torch.cat(kernels).view(-1, 1, 2 * n - 1, 2 * n - 1))
        self.alpha = nn.Parameter(state[f"alpha{n}"])

    def forward(self, features: Tensor, lumas: Tensor) -> Tensor:
        """The sources are a batch of two."""
        shares = self.shares(self.compare(*features.split(1)).relu_()).sigmoid_()
        mix = self.mix(self.hidden(features.mul_(shares.transpose(0, 1))).relu_()).relu_()
        filtered = self.fixed(lumas)  # The last kernel is the bias, which always counts in full.
        return self.alpha * (mix.mul_(filtered[:, :-1]).sum(dim=1) + filtered[:, -1]).sum(dim=0)


def _conv(state: State, name: str) -> NarrowConv:
    return NarrowConv(state[f"{name}.weight"], state[f"{name}.bias"])
