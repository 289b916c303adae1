"""Sliding windows in float64: the exact metrics' loop on a CPU, and a banded matrix elsewhere.

Float32 loses the variance of a bright, nearly flat window. TF32 and autocast leave float64 alone,
and a product passes over memory once for each axis, where shifted sums would for each tap. These
are custom operators so that they may write in place, and so that torch.compile leaves them whole.
"""

from functools import cache
from math import ceil
from typing import Any, Sequence  # noqa: UP035  torch 2.6 takes no other in a custom op.

import torch
from torch import Tensor
from torch.nn.functional import pad

from fusekit.threads import split_rows
from fusekit_metrics._windows import Window

# Windows for each product. A wider band multiplies more zeros, but launches fewer kernels.
_BLOCK = 128


def taps_of(window: Window) -> tuple[float, ...]:
    return tuple(window.weights.tolist())


@torch.library.custom_op("fusekit::blur", mutates_args=())
def blur(planes: Tensor, taps: Sequence[float]) -> Tensor:
    """Return the weighted sum of each window that lies wholly inside float64 planes."""
    return _blur(planes, taps)


@blur.register_kernel("cpu")
def _blur_on_cpu(planes: Tensor, taps: Sequence[float]) -> Tensor:
    from fusekit_metrics import _window_kernels

    result = planes.new_empty(_window_shape(planes, taps))
    (rows, columns), reach = result.shape[-2:], len(taps) - 1
    pixels = planes.detach().contiguous().view(-1, *planes.shape[-2:]).numpy()
    sums, half = result.view(-1, rows, columns).numpy(), tuple(taps[: reach // 2 + 1])

    def fill(start: int, stop: int) -> None:
        """Take a band of the rows of all planes, counted from the first plane to the last."""
        for plane in range(start // rows, ceil(stop / rows)):
            top, bottom = max(start - plane * rows, 0), min(stop - plane * rows, rows)
            covered = pixels[plane, top : bottom + reach]
            _window_kernels.blur(covered, half, 1, sums[plane, top:bottom])

    split_rows(fill, len(sums) * rows, columns)
    return result


@torch.library.custom_op("fusekit::paired_moments", mutates_args=())
def paired_moments(first: Tensor, second: Tensor, taps: Sequence[float]) -> tuple[Tensor, Tensor]:
    """Return the local means and variances of ``stack([first + second, first - second])``.

    Both inputs have one shape and dtype. Only the cancellation needs float64, so the results have
    that dtype too.
    """
    planes = first.new_empty((2, 2, *first.shape), dtype=torch.float64)
    pair, squares = planes
    torch.add(first, second, out=pair[0])
    torch.sub(first, second, out=pair[1])
    torch.mul(pair, pair, out=squares)
    means, mean_squares = _blur(planes, taps)
    variances = first.new_empty(means.shape)
    torch.addcmul(mean_squares, means, means, value=-1, out=variances)
    return means.to(first.dtype, copy=True), variances


def _blur(planes: Tensor, taps: Sequence[float]) -> Tensor:
    """Filter the planes across and then down, a block of windows at a time."""
    band = _band(tuple(taps), planes.device)
    stack = planes.reshape(-1, *planes.shape[-2:])
    result = stack.new_empty(_window_shape(stack, taps))
    depth, height, width = stack.shape
    _, rows, columns = result.shape
    block, reach = band.shape[0], width - columns

    lines = stack.reshape(-1, width)
    across = lines.new_empty(depth * height, columns)
    for left in range(0, columns, block):
        count = min(block, columns - left)
        covered = lines[:, left : left + count + reach]
        torch.mm(covered, band[:count, : count + reach].T, out=across[:, left : left + count])

    across = across.view(depth, height, columns)
    for top in range(0, rows, block):
        count = min(block, rows - top)
        weights = band[:count, : count + reach].expand(depth, -1, -1)
        torch.bmm(weights, across[:, top : top + count + reach], out=result[:, top : top + count])
    return result.view(_window_shape(planes, taps))


@cache
def _band(taps: tuple[float, ...], device: torch.device) -> Tensor:
    """Return the matrix whose row i holds the taps from column i on."""
    rows = [[0.0] * row + list(taps) + [0.0] * (_BLOCK - 1 - row) for row in range(_BLOCK)]
    return torch.tensor(rows, dtype=torch.float64, device=device)


def _window_shape(planes: Tensor, taps: Sequence[float]) -> tuple[int, ...]:
    *leading, height, width = planes.shape
    return (*leading, height - len(taps) + 1, width - len(taps) + 1)


def _spread(gradient: Tensor, taps: Sequence[float]) -> Tensor:
    """Hand each window's gradient to its pixels. For symmetric taps, that is a padded blur."""
    return blur(pad(gradient, [len(taps) - 1] * 4).double(), taps)


@blur.register_fake
def _blur_shape(planes: Tensor, taps: Sequence[float]) -> Tensor:
    return planes.new_empty(_window_shape(planes, taps))


def _save_for_blur(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, ctx.taps = inputs


def _blur_gradient(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
    return _spread(gradient, ctx.taps), None


@paired_moments.register_fake
def _moment_shapes(first: Tensor, second: Tensor, taps: Sequence[float]) -> tuple[Tensor, Tensor]:
    shape = (2, *_window_shape(first, taps))
    return first.new_empty(shape), first.new_empty(shape)


def _save_for_moments(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    first, second, ctx.taps = inputs
    ctx.save_for_backward(first, second, output[0])


def _moment_gradients(ctx: Any, by_mean: Tensor, by_variance: Tensor) -> tuple[Tensor | None, ...]:
    """Apply the chain rule: a pixel moves a variance by twice its distance from the mean."""
    first, second, means = ctx.saved_tensors
    offsets = torch.addcmul(by_mean, by_variance, means, value=-2)
    offsets = _spread(offsets, ctx.taps).to(first.dtype)
    slopes = _spread(by_variance, ctx.taps).to(first.dtype)
    by_sum = torch.addcmul(offsets[0], slopes[0], first + second, value=2)
    by_difference = torch.addcmul(offsets[1], slopes[1], first - second, value=2)
    by_second = by_sum - by_difference if ctx.needs_input_grad[1] else None
    return by_sum + by_difference, by_second, None


blur.register_autograd(_blur_gradient, setup_context=_save_for_blur)
paired_moments.register_autograd(_moment_gradients, setup_context=_save_for_moments)
