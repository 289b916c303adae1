"""StackMFF V4 of Xie et al.: each frame's features, and the layers that compare the frames."""

import math
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.filters import Region, equal_tiles
from fusekit.nn.weights import load_checkpoint
from fusekit_learned.networks.stackmff_unet import CELL, State, UNet, Unit, resize

_SIDE_STEP = 32
_HEADS = 4
_TILE_CELLS, _RADIUS_CELLS = 64, 5


class Network(nn.Module):
    """Maps K×1×H×W grays to the 1×h×w index of the sharpest. h and w are multiples of 128."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        state = load_checkpoint(path)
        self.unet = UNet(state)
        self.first_exchange = _Exchange(state, "refinement_cycles.0.inter_model")
        self.refine = Unit(state, "refinement_cycles.0.intra_refiner.refiner.0.0")
        self.last_exchange = _Exchange(state, "layer_interaction.layer_interaction_depth")

    def forward(self, grays: Tensor) -> Tensor:
        cells = self.encode(grays)
        rows, columns = size = cells[0].shape[2:]
        winners = grays.new_empty(1, CELL * rows, CELL * columns)
        for tile in equal_tiles(size, _TILE_CELLS, _RADIUS_CELLS):
            best = self.scores(cells, tile.window).max(dim=0).indices
            winners[0, *_in_pixels(tile.core)] = best[_in_pixels(tile.inside)]
        return winners

    def encode(self, grays: Tensor) -> list[Tensor]:
        size = tuple(math.ceil(side / _SIDE_STEP) * _SIDE_STEP for side in grays.shape[2:])
        return [self.unet(resize(gray, size)) for gray in grays.split(1)]

    def scores(self, cells: Sequence[Tensor], window: Region) -> Tensor:
        """Return the K×h×w scores in a window of the encoded frames."""
        enlarge = _Enlargement(window, cells[0])
        frames = [self.unet.head(frame[..., *window]) for frame in cells]
        for index, news in enumerate(self.first_exchange(frames)):
            informed = enlarge(news).add_(frames[index], alpha=2)
            frames[index] = self.refine(informed).add_(informed)
        for frame, news in zip(frames, self.last_exchange(frames), strict=True):
            frame += enlarge(news)
        return torch.cat([frame.contiguous().amax(dim=1) for frame in frames])


class _Exchange(nn.Module):
    """A transformer in each cell, whose tokens are the frames. It gives K×C×rows×columns.

    Cells lie along the last axis. Torch's own layers would work on vectors of 2 or 8 numbers.
    """

    def __init__(self, state: State, name: str) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(_Layer(state, f"{name}.layers.{n}") for n in range(2)))

    def forward(self, frames: Sequence[Tensor]) -> Tensor:
        channels = frames[0].shape[1]
        mean = frames[0].new_full((channels, 1, CELL, CELL), CELL**-2)  # Quicker than pooling.
        means = [functional.conv2d(frame, mean, stride=CELL, groups=channels) for frame in frames]
        cells = torch.cat(means).contiguous()
        return self.layers(cells.flatten(2)).view(cells.shape)


class _Layer(nn.Module):
    def __init__(self, state: State, name: str) -> None:
        super().__init__()
        self.project = _Linear(state, f"{name}.attn.in_proj_", norm=f"{name}.norm1")
        self.join = _Linear(state, f"{name}.attn.out_proj.")
        self.feed_forward = nn.Sequential(
            _Linear(state, f"{name}.ffn.0.", norm=f"{name}.norm2"),
            nn.GELU(),
            _Linear(state, f"{name}.ffn.2."),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        queries, keys, values = self.project(tokens).unflatten(1, (3, _HEADS, -1)).unbind(1)
        queries = queries / math.sqrt(queries.shape[2])
        # A frame at a time, so that memory does not grow with the square of their number.
        heads = [
            ((query * keys).sum(dim=2, keepdim=True).softmax(dim=0) * values).sum(dim=0)
            for query in queries
        ]
        tokens = tokens + self.join(torch.stack(heads).flatten(1, 2))
        return tokens + self.feed_forward(tokens)


class _Linear(nn.Module):
    """A linear layer on K×C×cells, after a layer norm if one is named."""

    def __init__(self, state: State, prefix: str, norm: str = "") -> None:
        super().__init__()
        weight, bias = state[f"{prefix}weight"], state[f"{prefix}bias"]
        if norm:
            weight, bias = weight * state[f"{norm}.weight"], bias + weight @ state[f"{norm}.bias"]
        self.normalizes = bool(norm)
        self.weight = nn.Parameter(weight)
        self.bias = nn.Parameter(bias[:, None])

    def forward(self, tokens: Tensor) -> Tensor:
        if self.normalizes:
            tokens = tokens - tokens.mean(dim=1, keepdim=True)
            tokens *= (tokens.square().mean(dim=1, keepdim=True) + 1e-5).rsqrt_()
        return torch.baddbmm(self.bias, self.weight.expand(len(tokens), -1, -1), tokens)


class _Enlargement:
    """A window of the whole frame's bilinear enlargement, whose corners are aligned.

    Torch would align those of the window instead.
    """

    def __init__(self, window: Region, frame: Tensor) -> None:
        self.axes = []
        for span, length in zip(window, frame.shape[2:], strict=True):
            pixels = torch.arange(CELL * span.start, CELL * span.stop, device=frame.device)
            last = span.stop - span.start - 1
            places = (pixels * ((length - 1) / (CELL * length - 1)) - span.start).clamp(0, last)
            before = places.long()
            self.axes.append(
                (before, (before + 1).clamp(max=last), (places - before)[:, None, None])
            )

    def __call__(self, cells: Tensor) -> Tensor:
        """Turn C×rows×columns into channels-last 1×C×h×w."""
        result = cells.float().permute(1, 2, 0)
        for before, after, share in reversed(self.axes):
            result = result.transpose(0, 1).contiguous()
            result = result.index_select(0, before).lerp_(result.index_select(0, after), share)
        return result[None].permute(0, 3, 1, 2)


def _in_pixels(cells: Region) -> Region:
    rows, columns = (slice(CELL * span.start, CELL * span.stop) for span in cells)
    return rows, columns
