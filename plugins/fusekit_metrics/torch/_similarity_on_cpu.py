"""SSIM and its gradient on a CPU, one tile at a time, with the exact metrics' compiled windows.

A tile stays in the cache from its pixels to its gradient. Autograd would pass each of some thirty
whole planes through memory instead.
"""

from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fusekit.filters import Tile
from fusekit.threads import thread_map
from fusekit.typing import Floats
from fusekit_metrics._tiles import cut, tiles
from fusekit_metrics._windows import STANDARD

from ._batches import WHITE

C1, C2 = (stabiliser / WHITE**2 for stabiliser in STANDARD.stabilisers)

_REACH = STANDARD.side - 1


def similarity_on_cpu(first: Tensor, second: Tensor, with_luminance: bool) -> Tensor:
    """Return the mean SSIM of each pair of planes, which have one shape."""
    with_gradient = first.requires_grad and torch.is_grad_enabled()
    return _similarity(first, second, with_luminance, with_gradient)[0]


@torch.library.custom_op("fusekit::similarity", mutates_args=())
def _similarity(
    first: Tensor, second: Tensor, with_luminance: bool, with_gradient: bool
) -> tuple[Tensor, Tensor]:
    """Return the planes' scores, and their gradients by `first` if those are asked for."""
    scores, gradients = (each.zero_() for each in _outputs(first, second, False, with_gradient))
    firsts, seconds, totals, sums = (t.detach().numpy() for t in (first, second, scores, gradients))
    *planes, height, width = first.shape
    share = 1 / ((height - _REACH) * (width - _REACH))

    def score_tile(place: tuple[tuple[int, ...], Tile]) -> tuple[float, Floats | None]:
        plane, tile = place
        x, y = cut(firsts[plane], tile), cut(seconds[plane], tile)
        total, gradient = _sum_and_gradient(x, y, with_luminance, with_gradient)
        return share * total, None if gradient is None else (share * gradient).astype(sums.dtype)

    # Windows overlap, so one thread adds up the tiles.
    places = list(product(np.ndindex(*planes), tiles(firsts, STANDARD.side)))
    for (plane, tile), (score, part) in zip(places, thread_map(score_tile, places), strict=True):
        totals[plane] += score
        if part is not None:
            sums[plane][tile.window] += part
    return scores, gradients


def _sum_and_gradient(
    x: Floats, y: Floats, with_luminance: bool, with_gradient: bool
) -> tuple[float, Floats | None]:
    from ._similarity_kernels import sum_with_slopes

    blur = STANDARD.blur
    moments = blur(x), blur(y), blur(x * x + y * y), blur(x * y)
    slopes = np.zeros((3, x.shape[0] + _REACH, x.shape[1] + _REACH))
    total = sum_with_slopes(moments, (C1, C2), with_luminance, slopes)
    if not with_gradient:
        return total, None
    by_mean, by_square, by_product = map(blur, slopes)  # Hands each window's slope to its pixels.
    return total, by_mean + by_square * x + by_product * y


@_similarity.register_fake
def _outputs(
    first: Tensor, second: Tensor, with_luminance: bool, with_gradient: bool
) -> tuple[Tensor, Tensor]:
    scores = first.new_empty(first.shape[:-2], dtype=torch.float64)
    return scores, first.new_empty(first.shape if with_gradient else 0)


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    first, second, ctx.with_luminance, _ = inputs
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(first, second, output[1])


@torch.autograd.function.once_differentiable
def _gradients(ctx: Any, by_score: Tensor, _: None) -> tuple[Tensor | None, ...]:
    first, second, gradients = ctx.saved_tensors
    by_score = by_score.to(first.dtype)[..., None, None]
    by_first = by_score * gradients if ctx.needs_input_grad[0] else None
    by_second = None
    if ctx.needs_input_grad[1]:  # SSIM is symmetric.
        by_second = by_score * _similarity(second, first, ctx.with_luminance, True)[1]
    return by_first, by_second, None, None


_similarity.register_autograd(_gradients, setup_context=_save)
