"""The network of Zhang et al."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property, reduce
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from fusekit.image.arrays import Image
from fusekit.nn.convolution import Conv, MergedConvs, fold_batch_norm, merged_weights
from fusekit.nn.tiling import map_tiles
from fusekit.nn.weights import load_checkpoint
from fusekit.typing import Floats

Indices: TypeAlias = NDArray[np.intp]

_RADIUS = 5


class _Weights(NamedTuple):
    kernel: Tensor
    bias: Tensor
    slope: float


class Network(nn.Module):
    """Maps N×K×C×H×W stacks, gray or RGB and of any sample type, to N×3×H×W in 0..1.

    Everything linear is folded together: the input's normalisation and its inverse, the repetition
    of gray into three channels, both batch norms, and the first two convolutions.
    """

    def __init__(
        self,
        path: Path,
        rule: Literal["max", "mean"],
        mean: Sequence[float],
        deviation: Sequence[float],
    ) -> None:
        super().__init__()
        state, self.rule = load_checkpoint(path), rule
        shift, scale = torch.tensor(mean), torch.tensor(deviation)

        def block(name: str) -> Conv:
            weights = fold_batch_norm(state[f"{name}.conv.weight"], state, f"{name}.bn")
            return Conv.of(*weights, slope=0, padding_mode="replicate")

        first = state["conv1.weight"] / scale.view(-1, 1, 1)
        bias = -(first * shift.view(-1, 1, 1)).sum(dim=(1, 2, 3))
        kernels, second = (first, first.sum(dim=1, keepdim=True)), block("conv2")
        color, gray = (Conv.of(kernel, bias, padding_mode="replicate") for kernel in kernels)
        for name, derived in list(gray.named_parameters()):  # They must not count in the size.
            delattr(gray, name)
            gray.register_buffer(name, derived.detach())
        self.encode_color, self.encode_gray = MergedConvs(color, second), MergedConvs(gray, second)
        last = state["conv4.weight"] * scale.view(-1, 1, 1, 1), state["conv4.bias"] * scale + shift
        self.decode = nn.Sequential(block("conv3"), Conv.of(*last))

    def forward(self, stacks: Tensor) -> Tensor:
        encode = self.encode_color if stacks.shape[2] == 3 else self.encode_gray
        white = 1 if stacks.is_floating_point() else torch.iinfo(stacks.dtype).max
        features = (encode(sources.float() / white) for sources in stacks.unbind(dim=1))
        if self.rule == "max":
            return self.decode(reduce(Tensor.clamp_min_, features))
        return self.decode(reduce(Tensor.add_, features).div_(stacks.shape[1]))

    def forward_in_tiles(self, stacks: Tensor) -> Tensor:
        return map_tiles(self, stacks, _RADIUS)

    def exact_pixels(self, lumas: Image, rows: Indices, columns: Indices) -> Floats:
        """Return the mean rule's output for K×H×W gray sources at some pixels, in float64: P×3."""
        height, width = lumas.shape[1:]
        margin = np.minimum.reduce([rows, columns, height - 1 - rows, width - 1 - columns])
        merges = margin > self.encode_gray.border  # The decoder looks one pixel further.
        encoder, merged, decoder = self._in_float64
        pixels = np.empty((len(rows), 3))
        for chosen, layers in ((merges, merged), (~merges, encoder)):
            if chosen.any():
                patches = _Patches(rows[chosen], columns[chosen], (height, width))
                features = [patches.through(layers, patches.cut(luma)) for luma in lumas]
                decoded = patches.through(decoder, torch.stack(features).mean(dim=0))
                pixels[chosen] = decoded.flatten(1).cpu().numpy()
        return pixels

    @cached_property
    def _in_float64(self) -> list[list[_Weights]]:
        """The gray encoder, the same as one layer, and the decoder. MPS leaves them to the CPU."""
        layers: Any = deepcopy(nn.Sequential(*self.encode_gray.in_turn, *self.decode))
        layers = (layers.cpu() if layers[0].weight.is_mps else layers).double()
        weights = [_Weights(layer.weight, layer.bias, layer.slope) for layer in layers]
        merged = _Weights(*merged_weights(layers[0], layers[1]), layers[1].slope)
        return [weights[:2], [merged], weights[2:]]


class _Patches:
    """The squares around some pixels of an image. Beyond its border, every layer repeats it."""

    def __init__(self, rows: Indices, columns: Indices, size: tuple[int, int]) -> None:
        self._rows, self._columns, self._size = rows[:, None, None], columns[:, None, None], size

    def cut(self, luma: Image) -> Tensor:
        return torch.from_numpy(luma[self._places(_RADIUS)][:, None] / 255)

    def through(self, layers: Sequence[_Weights], patches: Tensor) -> Tensor:
        each_patch = np.arange(len(patches))[:, None, None]
        for kernel, bias, slope in layers:
            patches = functional.conv2d(patches.to(kernel.device), kernel, bias)
            radius = patches.shape[-1] // 2
            rows, columns = self._places(radius)
            down, across = rows - self._rows + radius, columns - self._columns + radius
            patches = patches[each_patch, :, down, across].movedim(3, 1)
            patches = functional.leaky_relu(patches, slope)
        return patches

    def _places(self, radius: int) -> tuple[Indices, Indices]:
        steps, (height, width) = np.arange(-radius, radius + 1), self._size
        rows, columns = self._rows + steps[:, None], self._columns + steps
        return rows.clip(0, height - 1), columns.clip(0, width - 1)
