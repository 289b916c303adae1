"""The encoder that SESF and GACN share: four dense blocks, each with channel attention."""

from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.nn.convolution import SumOfConvs, batch_norm_terms

WIDTH = 16


class BlockKeys(NamedTuple):
    """Where a checkpoint holds the parts of one block."""

    convolution: str
    norm: str
    attention: str


class DenseEncoder(nn.Module):
    """Maps a gray tile to each block's features, in the stages of `map_tiles_in_stages`."""

    def __init__(self, state: Mapping[str, Tensor], blocks: Iterable[BlockKeys]) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(_Block(state, keys) for keys in blocks)

    def forward(
        self, *grays: Tensor
    ) -> Generator[tuple[Tensor, ...], list[Tensor], list[list[Tensor]]]:
        """Encode several tiles side by side, so that they pause together."""
        encodings: list[list[Tensor]] = [[] for _ in grays]
        for block in self.blocks:
            outputs = tuple(
                block(earlier or [gray]) for earlier, gray in zip(encodings, grays, strict=True)
            )
            means = yield outputs
            for earlier, output, mean in zip(encodings, outputs, means, strict=True):
                earlier.append(block.attend(output, mean))  # type: ignore[operator]
        return encodings


class _Block(nn.Module):
    def __init__(self, state: Mapping[str, Tensor], keys: BlockKeys) -> None:
        super().__init__()
        kernel, bias = (state[f"{keys.convolution}.{part}"] for part in ("weight", "bias"))
        self.conv = SumOfConvs(kernel, bias, WIDTH)
        scale, shift = batch_norm_terms(state, keys.norm)
        self.scale = nn.Parameter(scale)
        self.shift = nn.Parameter(shift)
        self.squeeze = nn.Parameter(state[f"{keys.attention}.fc.0.weight"])
        self.excite = nn.Parameter(state[f"{keys.attention}.fc.2.weight"])

    def forward(self, inputs: list[Tensor]) -> Tensor:
        return self.conv(inputs).relu_()

    def attend(self, features: Tensor, mean: Tensor) -> Tensor:
        """Apply batch norm and channel attention, in one pass and in place."""
        normalized_mean = self.scale * mean.flatten() + self.shift
        attention = (self.excite @ (self.squeeze @ normalized_mean).relu()).sigmoid()
        scale, shift = ((attention * term).view(-1, 1, 1) for term in (self.scale, self.shift))
        return torch.addcmul(shift, features, scale, out=features)


def steps(features: Tensor) -> Iterator[Tensor]:
    """Yield each pixel less the one to its left, and less the one above. Outside, they are zero."""
    padded = functional.pad(features, (1, 0, 1, 0))
    yield features - padded[..., 1:, :-1]
    yield features - padded[..., :-1, 1:]
