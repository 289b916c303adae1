"""The transformer of Bai et al., whose attention is between channels."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.nn.convolution import Conv
from fusekit.nn.weights import load_checkpoint
from fusekit_learned.networks.passes import pointwise, update_by_tiles, windows

_WIDTH = 32
_TILE_SIDE = 96
_NORM_EPSILON, _LEAST_LENGTH = 1e-5, 1e-12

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
                *(_blocks(state, [f"encoder1.{n}", f"encoder2.{n}"]) for n in (0, 1)),
                _exchange(state),
                *(_blocks(state, [f"decoder.{n}"]) for n in (0, 1)),
            ]
        )
        self.last = nn.Sequential(
            Conv.of(state["project_out_0.weight"], slope=0.01),
            Conv.of(state["project_out_1.weight"]),
        )

    def forward(self, pair: Tensor) -> Tensor:
        features = pair.new_empty(1, *pair.shape[2:], _WIDTH).permute(0, 3, 1, 2)
        for tile, window in windows(pair, 1, _TILE_SIDE):
            features[..., *tile.core] = self.first(window)[..., *tile.inside]
        for stage in self.stages:
            stage(features)
        output = torch.empty_like(pair[:, :1])
        for tile, window in windows(features, 2, _TILE_SIDE):
            output[..., *tile.core] = self.last(window)[..., *tile.inside]
        return output.sigmoid_()


class _Expansion(nn.Module):
    """A 1×1 convolution, given as a matrix, and then a depthwise 3×3 one."""

    def __init__(self, matrix: Tensor, bias: Tensor | None, depthwise: Tensor) -> None:
        super().__init__()
        self.matrix = nn.Parameter(matrix.contiguous())
        self.bias = None if bias is None else nn.Parameter(bias)
        self.depthwise = Conv.of(depthwise, groups=len(depthwise))

    def forward(self, features: Tensor) -> Tensor:
        return self.depthwise(pointwise(features, self.matrix, self.bias))


class _Norm(nn.Module):
    """Layer norm in groups of channels. Its scale and shift are left to the next convolution."""

    def __init__(self, groups: int) -> None:
        super().__init__()
        self.width = _WIDTH // groups
        self.centre = nn.Parameter(
            torch.block_diag(*[torch.eye(self.width) - 1 / self.width] * groups)
        )

    def forward(self, features: Tensor) -> Tensor:
        centred = pointwise(features, self.centre).float()
        pixels = centred.permute(0, 2, 3, 1).unflatten(3, (-1, self.width))
        variance = torch.linalg.vector_norm(pixels, dim=4, keepdim=True).square_() / self.width
        pixels *= variance.add_(_NORM_EPSILON).rsqrt_()
        return centred


class _Stage(nn.Module):
    """Attention between channels, and then a gated feed-forward layer. Each adds to its input."""

    def __init__(
        self,
        norm: nn.Module,
        expansions: Sequence[_Expansion],
        temperatures: Tensor,
        after_attention: Tensor,
        after_gate: Tensor,
    ) -> None:
        super().__init__()
        self.norm = norm
        self.query, self.key, self.value, self.gate, self.gated = expansions
        self.temperatures = nn.Parameter(temperatures)
        self.after_attention, self.after_gate = map(nn.Parameter, (after_attention, after_gate))

    def forward(self, features: Tensor) -> None:
        mixing = self.after_attention @ self._attention(features)

        def advance(tile: Tensor) -> Tensor:
            tile += pointwise(self.value(self.norm(tile)), mixing)
            normed = self.norm(tile)
            gated = functional.gelu(self.gate(normed)).mul_(self.gated(normed))
            return tile.add_(pointwise(gated, self.after_gate))

        update_by_tiles(advance, features, 2, _TILE_SIDE)

    def _attention(self, features: Tensor) -> Tensor:
        """Return the heads' matrices along the diagonal of one. They rest on the whole image."""
        products = features.new_zeros(_WIDTH, _WIDTH)
        squares = features.new_zeros(2, _WIDTH)
        for tile, window in windows(features, 1, _TILE_SIDE):
            normed = self.norm(window)
            query, key = (
                part(normed)[0, :, *tile.inside].permute(1, 2, 0).float().contiguous()
                for part in (self.query, self.key)
            )
            products.addmm_(query.flatten(0, 1).T, key.flatten(0, 1))  # Autocast skips this form.
            squares += torch.stack([part.square_().sum(dim=0).sum(dim=0) for part in (query, key)])
        cosines = products / torch.outer(*squares.sqrt().clamp_min(_LEAST_LENGTH))
        heads = len(self.temperatures)
        rows = cosines.chunk(heads)
        scores = torch.stack([row.chunk(heads, dim=1)[head] for head, row in enumerate(rows)])
        return torch.block_diag(*(scores * self.temperatures).softmax(dim=2))


def _blocks(state: State, names: Sequence[str]) -> _Stage:
    """Set blocks side by side, each on its own share of the channels."""

    def expansions(norm: str, first: str, second: str, count: int) -> Iterator[_Expansion]:
        scale, shift = (
            torch.cat([state[f"{name}.{norm}.body.{term}"] for name in names])
            for term in ("weight", "bias")
        )
        for matrix, depthwise in _parts(
            state, [(f"{n}.{first}", f"{n}.{second}") for n in names], count
        ):
            yield _Expansion(matrix * scale, matrix @ shift, depthwise)

    return _Stage(
        _Norm(len(names)),
        [
            *expansions("norm1", "attn.qkv", "attn.qkv_dwconv", 3),
            *expansions("norm2", "ffn.project_in", "ffn.dwconv", 2),
        ],
        torch.cat([state[f"{name}.attn.temperature"] for name in names]),
        torch.block_diag(*(_matrix(state, f"{name}.attn.project_out") for name in names)),
        torch.block_diag(*(_matrix(state, f"{name}.ffn.project_out") for name in names)),
    )


def _exchange(state: State) -> _Stage:
    """The fusion module: each source answers the other's query, and both set the gate."""
    query, key, value = _parts(state, [(f"FM.qkv{n}", f"FM.qkv{n}_dwconv") for n in "12"], 3)
    swapped = query[0].roll(_WIDTH // 2, 0), query[1].roll(_WIDTH // 2, 0)
    (gate,) = _parts(state, [("FM.project_E", "FM.project_E_d")], 1)
    (gated,) = _parts(state, [(f"FM.project_E{n}", f"FM.project_E{n}_d") for n in "12"], 1)
    return _Stage(
        nn.Identity(),
        [_Expansion(matrix, None, kernel) for matrix, kernel in (swapped, key, value, gate, gated)],
        torch.cat([state[f"FM.temperature{n}"] for n in "12"]),
        torch.block_diag(*(_matrix(state, f"FM.project_mid{n}") for n in "12")),
        torch.cat([_matrix(state, f"FM.project_out{n}") for n in "12"], dim=1),
    )


def _parts(
    state: State, names: Sequence[tuple[str, str]], count: int
) -> Iterator[tuple[Tensor, Tensor]]:
    """Split each expansion by its outputs, and yield each part of all of them side by side."""
    for part in range(count):
        matrices = [_matrix(state, first).chunk(count)[part] for first, _ in names]
        kernels = [state[f"{second}.weight"].chunk(count)[part] for _, second in names]
        yield torch.block_diag(*matrices), torch.cat(kernels)


def _matrix(state: State, name: str) -> Tensor:
    return state[f"{name}.weight"].flatten(1)
