"""Convolutions that give torch's results in fewer passes over memory, or fewer multiplications."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from fusekit.nn.plain import is_plain

_BATCH_NORM_EPSILON = 1e-5


class Conv(nn.Conv2d):
    """A `torch.nn.Conv2d` that keeps the size unless told otherwise, and then a leaky ReLU.

    Parameters
    ----------
    slope
        Of the activation below zero: 0 is the plain ReLU, and 1 is no activation.
    """

    def __init__(
        self, inputs: int, outputs: int, side: int = 3, *, slope: float = 1, **options: Any
    ) -> None:
        options.setdefault("padding", side // 2 * options.get("dilation", 1))
        super().__init__(inputs, outputs, side, **options)
        self.slope = slope

    @classmethod
    def of(cls, kernel: Tensor, bias: Tensor | None = None, **options: Any) -> Self:
        """Wrap trained weights. The kernel is out×in×side×side."""
        outputs, inputs, side, _ = kernel.shape
        inputs *= options.get("groups", 1)
        layer = cls(inputs, outputs, side, bias=bias is not None, device="meta", **options)
        layer.weight = nn.Parameter(kernel.float().contiguous())
        layer.bias = None if bias is None else nn.Parameter(bias.float())
        return layer

    def forward(self, input: Tensor) -> Tensor:
        is_simple = self.padding_mode == "zeros" and self.dilation == self.stride == (1, 1)
        if input.is_cpu and is_simple and self.out_channels == 1 and not is_plain():
            result = self._convolve_by_rows(input)
        else:
            result = super().forward(input)
        return result if self.slope == 1 else functional.leaky_relu_(result, self.slope)

    def _convolve_by_rows(self, input: Tensor) -> Tensor:
        """Make each kernel row an output channel: a CPU computes 16 in the time of one."""
        rows = functional.conv2d(input, self.weight.transpose(0, 2), padding=self.padding)
        side = self.kernel_size[0]
        result = rows.unfold(2, side, 1).diagonal(dim1=1, dim2=4).sum(dim=-1)[:, None]
        return result if self.bias is None else result + self.bias


class SumOfConvs(nn.Module):
    """A convolution of features joined along their channels, without the copy that joins them.

    Parameters
    ----------
    width
        How many of the kernel's inputs belong to each of the features.
    """

    def __init__(self, kernel: Tensor, bias: Tensor | None, width: int, **options: Any) -> None:
        super().__init__()
        self.parts = nn.ModuleList(
            Conv.of(part, None if index else bias, **options)
            for index, part in enumerate(kernel.split(width, dim=1))
        )

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        terms = (part(tensor) for part, tensor in zip(self.parts, features, strict=True))
        return reduce(Tensor.add_, terms)


class MergedConvs(nn.Module):
    """Two padded convolutions with nothing between them, run as one with a larger kernel.

    That saves work when the first has few inputs. Along the border the second's padding breaks
    the equivalence, so the two run in turn there.
    """

    def __init__(self, first: Conv, second: Conv) -> None:
        super().__init__()
        kernel, bias = merged_weights(first, second)
        self.merged = Conv.of(kernel, bias, slope=second.slope, padding_mode=first.padding_mode)
        self.in_turn = nn.Sequential(first, second)
        self.border, self.radius = second.kernel_size[0] // 2, kernel.shape[-1] // 2

    def forward(self, input: Tensor) -> Tensor:
        if is_plain():
            return self.in_turn(input)
        return _redo_border(self.merged(input), self.in_turn, input, self.border, self.radius)


def merged_weights(first: Conv, second: Conv) -> tuple[Tensor, Tensor]:
    """Return, in float64, the kernel and bias that do the work of two convolutions."""
    inner, outer = first.weight.detach().double(), second.weight.detach().double()
    kernel = functional.conv_transpose2d(outer, inner)
    bias = outer.new_zeros(len(outer)) if second.bias is None else second.bias.detach().double()
    if first.bias is not None:
        bias = bias + outer.sum(dim=(2, 3)) @ first.bias.detach().double()
    return kernel, bias


def _redo_border(
    result: Tensor, exact: Callable[[Tensor], Tensor], input: Tensor, width: int, radius: int
) -> Tensor:
    """Overwrite a frame of `width` pixels with ``exact(input)``, which is run on strips only."""
    for axis in (-2, -1):
        length = input.shape[axis]
        read, write = min(width + radius, length), min(width, length)
        strips = torch.cat([input.narrow(axis, start, read) for start in (0, -read)])
        for start, strip in zip((0, -write), exact(strips).chunk(2), strict=True):
            result.narrow(axis, start, write).copy_(strip.narrow(axis, start, write))
    return result


def batch_norm_terms(state: Mapping[str, Tensor], name: str) -> tuple[Tensor, Tensor]:
    """Return the scale and the shift that the batch norm `name` of a state dict amounts to."""
    scale = state[f"{name}.weight"] / (state[f"{name}.running_var"] + _BATCH_NORM_EPSILON).sqrt()
    return scale, state[f"{name}.bias"] - scale * state[f"{name}.running_mean"]


def fold_batch_norm(
    kernel: Tensor, state: Mapping[str, Tensor], name: str
) -> tuple[Tensor, Tensor]:
    """Return the kernel and bias that do the work of a bare kernel and the batch norm after it."""
    scale, shift = batch_norm_terms(state, name)
    return kernel * scale.view(-1, 1, 1, 1), shift
