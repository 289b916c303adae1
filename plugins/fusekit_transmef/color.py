"""The colour rule of `fusekit.image.color` for batches of tensors, on their own device."""

from functools import cache

import torch
from torch import Tensor

from fusekit.image.color import FROM_CHROMA, TO_CHROMA, TO_LUMA, fuse_chroma
from fusekit.nn.tiling import batch_size
from fusekit.spans import spans


def luma(stacks: Tensor) -> Tensor:
    """Return the luma of N×K×H×W×C sources, gray or RGB and of any sample type, in 0..1."""
    if stacks.shape[-1] == 1:
        return _unit_range(stacks[..., 0])
    to_luma, _, _ = _matrices(stacks.device)
    lumas = stacks.new_empty(stacks.shape[:-1], dtype=torch.float32)
    for rows in _bands(stacks):
        lumas[:, :, rows] = _unit_range(stacks[:, :, rows]) @ to_luma
    return lumas


def colorize(planes: Tensor, stacks: Tensor) -> Tensor:
    """Join N×H×W fused luma with the fused chroma of its N×K×H×W×C sources.

    The result is N×H×W×C: uint8 if the sources are, and otherwise floats in 0..1.
    """
    dtype = torch.uint8 if stacks.dtype == torch.uint8 else torch.float32
    images = stacks.new_empty(stacks[:, 0].shape, dtype=dtype)
    for rows in _bands(stacks):
        colors = planes[:, rows, :, None].clamp(0, 1)
        if stacks.shape[-1] == 3:
            _, to_chroma, from_chroma = _matrices(stacks.device)
            chromas = _unit_range(stacks[:, :, rows]) @ to_chroma
            colors = (colors + fuse_chroma(chromas.transpose(0, 1)) @ from_chroma).clamp_(0, 1)
        images[:, rows] = colors.mul_(255).add_(0.5) if dtype == torch.uint8 else colors
    return images


def _unit_range(samples: Tensor) -> Tensor:
    if samples.is_floating_point():
        return samples.float()
    return samples.float().div_(torch.iinfo(samples.dtype).max)


def _bands(stacks: Tensor) -> list[slice]:
    count, sources, height, width, _ = stacks.shape
    return spans(height, batch_size(stacks.device, count * sources * width))


@cache
def _matrices(device: torch.device) -> list[Tensor]:
    return [torch.tensor(matrix, device=device) for matrix in (TO_LUMA, TO_CHROMA, FROM_CHROMA)]
