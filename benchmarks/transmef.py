"""Time TransMEF beside the release-size network in eager float32.

    python benchmarks/transmef.py [--device cuda]

Both sides go from 8-bit gray arrays to an 8-bit array, and times are for one pair. Speed does not
depend on the values of the weights, so the release-size ones are random.
"""

import statistics
import tempfile
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import click
import numpy as np
import torch
from torch import Tensor, nn

import fusekit
from bench import report, times_in_turns
from fusekit.nn.weights import save_weights
from fusekit_transmef.fuser import TransMEF
from fusekit_transmef.network import Network, Shape
from fusekit_transmef.recipe import PRESETS

TILE = 256
BATCH = 32


class EagerRelease(nn.Module):
    """The release-size network as it is usually written, run on separate 256×256 tiles."""

    def __init__(self) -> None:
        super().__init__()
        self.cnn, self.embedding = block(1, 16), nn.Linear(256, 256)
        self.layers = nn.Sequential(*(EagerLayer() for _ in range(12)))
        self.enhancement = nn.Sequential(block(17, 32), block(32, 48))
        self.decoder = nn.Sequential(block(48, 32), block(32, 16), nn.Conv2d(16, 1, 1))

    def encode(self, tiles: Tensor) -> Tensor:
        tokens = self.layers(self.embedding(cut(tiles, 16).view(-1, 256, 256)))
        context = join(tokens.view(-1, 1, 16, 16), TILE, TILE)
        return self.enhancement(torch.cat([self.cnn(tiles), context], dim=1))

    @torch.no_grad()
    def fuse(self, pair: list[np.ndarray], device: str) -> np.ndarray:
        first, second = (cut(torch.from_numpy(x).to(device)[None, None] / 255, TILE) for x in pair)
        # Each device gets the form that is faster on it: tile by tile, or all tiles at once.
        size = 1 if device == "cpu" else len(first)
        batches = zip(first.split(size), second.split(size), strict=True)
        tiles = [self.decoder((self.encode(a) + self.encode(b)) / 2) for a, b in batches]
        fused = join(torch.cat(tiles), *pair[0].shape)[0, 0]
        return (255 * (fused - fused.min()) / (fused.max() - fused.min())).byte().cpu().numpy()


class EagerLayer(nn.Module):
    """One transformer layer."""

    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(256), nn.Linear(256, 3072, bias=False))
        self.out = nn.Linear(1024, 256)
        self.mlp = nn.Sequential(
            nn.LayerNorm(256), nn.Linear(256, 1024), nn.GELU(), nn.Linear(1024, 256)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        q, k, v = self.qkv(tokens).unflatten(2, (3, 16, 64)).permute(2, 0, 3, 1, 4)
        tokens = tokens + self.out(((q @ k.mT / 8).softmax(-1) @ v).transpose(1, 2).flatten(2))
        return tokens + self.mlp(tokens)


def block(before: int, after: int) -> nn.Module:
    first, second = (nn.Conv2d(inputs, after, 3, padding=1) for inputs in (before, after))
    return nn.Sequential(first, nn.ReLU(inplace=True), second, nn.ReLU(inplace=True))


def cut(planes: Tensor, side: int) -> Tensor:
    return planes.unfold(2, side, side).unfold(3, side, side).reshape(-1, 1, side, side)


def join(squares: Tensor, height: int, width: int) -> Tensor:
    side = squares.shape[-1]
    grid = squares.view(-1, height // side, width // side, side, side)
    return grid.transpose(2, 3).reshape(-1, 1, height, width)


def random_weights(shape: Shape, path: Path) -> Path:
    save_weights(path, Network(shape), "transmef", {"recipe": asdict(shape)})
    return path


def median_seconds(contenders: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    times = times_in_turns(list(contenders.values()), rounds)
    return dict(zip(contenders, map(statistics.median, times), strict=True))


@click.command(help=__doc__)
@click.option("--device", default="cpu")
def main(device: str) -> None:
    torch.backends.cudnn.allow_tf32 = False  # So that the eager side is float32 too.
    eager, compact = EagerRelease().to(device).eval(), PRESETS["compact"]
    small_transformer = replace(
        Shape(), layers=compact.layers, heads=compact.heads, mlp=compact.mlp
    )
    hardware = device if device == "cpu" else torch.cuda.get_device_name(device)
    print(f"{hardware}, {torch.get_num_threads()} threads, torch {torch.__version__}")
    with tempfile.TemporaryDirectory() as folder:
        variants = {
            "release-size weights": random_weights(Shape(), Path(folder, "a.safetensors")),
            "with the small transformer": random_weights(
                small_transformer, Path(folder, "b.safetensors")
            ),
            "shipped weights": None,
        }
        for size in [(256, 256), (768, 1024)]:
            pair = list(np.random.default_rng(0).integers(0, 256, (2, *size), np.uint8))
            contenders = {"eager release": partial(eager.fuse, pair, device)} | {
                name: partial(fusekit.fuse, pair, "transmef", weights=weights, device=device)
                for name, weights in variants.items()
                if device == "cpu" or "small" not in name
            }
            if device != "cpu":
                colors = np.random.default_rng(0).integers(0, 256, (2, *size, 3), np.uint8)
                fuser = TransMEF(device=device)
                contenders["in colour"] = partial(fusekit.fuse, list(colors), fuser)
                contenders["batched"] = partial(fuser.fuse_batch, np.stack([pair] * BATCH))
            seconds = median_seconds(contenders, rounds=7 if device == "cpu" else 25)
            seconds |= {name: own / BATCH for name, own in seconds.items() if "batched" in name}
            for name, own in seconds.items():
                ratio = seconds["eager release"] / own
                print(f"{size[1]}x{size[0]}\t{name:28}{1000 * own:9.2f} ms{ratio:7.2f}x")
                if name != "eager release":
                    claim = f"{name} against eager, {size[1]}×{size[0]}"
                    report(claim, own, seconds["eager release"])


if __name__ == "__main__":
    main()
