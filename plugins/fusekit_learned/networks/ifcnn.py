"""The network of Zhang et al."""

from collections.abc import Iterable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from fusekit.nn.convolution import Conv, MergedConvs, fold_batch_norm
from fusekit.nn.tiling import map_tiles
from fusekit.nn.weights import load_checkpoint

_RADIUS = 5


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
        self.encode_color, self.encode_gray = (
            MergedConvs(Conv.of(kernel, bias, padding_mode="replicate"), block("conv2"))
            for kernel in (first, first.sum(dim=1, keepdim=True))
        )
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

    def exact_pixels(
        self, lumas: NDArray[np.uint8], rows: NDArray[np.intp], columns: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        """Return the mean rule's output for K×H×W gray sources at some pixels, in float64: P×3."""
        device = next(self.parameters()).device
        device = torch.device("cpu") if device.type == "mps" else device  # It has no float64.
        pixels = np.arange(len(rows))[:, None, None]
        rows, columns = rows[:, None, None], columns[:, None, None]

        def around(radius: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
            """Return the places around each pixel. Beyond the border, every layer repeats it."""
            steps, (height, width) = np.arange(-radius, radius + 1), lumas.shape[1:]
            return (rows + steps[:, None]).clip(0, height - 1), (columns + steps).clip(0, width - 1)

        def through(layers: Iterable[Any], patches: Tensor) -> Tensor:
            for layer in layers:
                kernel, bias = (each.to(device, torch.float64) for each in layer.parameters())
                patches = functional.leaky_relu(
                    functional.conv2d(patches, kernel, bias), layer.slope
                )
                radius = patches.shape[-1] // 2
                y, x = around(radius)
                patches = patches[pixels, :, y - rows + radius, x - columns + radius].movedim(3, 1)
            return patches

        windows = torch.from_numpy(lumas[:, *around(_RADIUS)] / 255).to(device)
        features = [through(self.encode_gray.in_turn, window[:, None]) for window in windows]
        return through(self.decode, torch.stack(features).mean(dim=0)).flatten(1).cpu().numpy()
