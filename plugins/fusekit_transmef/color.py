"""The colour rule of `fusekit.image.color` for batches of tensors, on their own device."""

from functools import cache

import torch
from torch import Tensor

from fusekit.image.color import FROM_CHROMA, TO_CHROMA, TO_LUMA, fuse_chroma
from fusekit.nn.tiling import batch_size
from fusekit.spans import spans

_LEAST_BAND_PIXELS = 1 << 19  # With fewer, waking torch's threads takes longer than the work.


def luma(stacks: Tensor) -> Tensor:
    """Return the luma of N×K×H×W×C sources, gray or RGB and of any sample type, in 0..1."""
    if stacks.shape[-1] == 1:
        return _planes(stacks)[:, :, 0]
    to_luma, _, _ = _matrices(stacks.device)
    lumas = stacks.new_empty(stacks.shape[:-1], dtype=torch.float32)
    for rows in _bands(stacks):
        lumas[:, :, rows] = _mixed(to_luma, _planes(stacks[:, :, rows]))[:, :, 0]
    return lumas


def colorize(lumas: Tensor, stacks: Tensor) -> Tensor:
    """Join N×H×W fused luma with the fused chroma of its N×K×H×W×C sources.

    The result is N×H×W×C: uint8 if the sources are, and otherwise floats in 0..1.
    """
    dtype = torch.uint8 if stacks.dtype == torch.uint8 else torch.float32
    images = stacks.new_empty(stacks[:, 0].shape, dtype=dtype)
    for rows in _bands(stacks):
        planes = lumas[:, None, rows].clamp(0, 1)
        if stacks.shape[-1] == 3:
            _, to_chroma, from_chroma = _matrices(stacks.device)
            chroma = fuse_chroma(_mixed(to_chroma, _planes(stacks[:, :, rows])).transpose(0, 1))
            planes = _mixed(from_chroma, chroma).add_(planes).clamp_(0, 1)
        if dtype == torch.uint8:
            planes = planes.mul_(255).add_(0.5).byte()
        for channel, plane in enumerate(planes.unbind(1)):
            images[:, rows, :, channel] = plane
    return images


def _planes(images: Tensor) -> Tensor:
    """Turn ...×H×W×C into ...×C×H×W floats in 0..1, on which torch is several times as fast."""
    planes = images.movedim(-1, -3).contiguous().float()
    return planes if images.is_floating_point() else planes.div_(torch.iinfo(images.dtype).max)


def _mixed(matrix: Tensor, planes: Tensor) -> Tensor:
    """Return, for each row of a matrix, that mixture of the C planes of ...×C×H×W."""
    mixed = planes[..., :1, :, :] * matrix[:, 0, None, None]
    for channel in range(1, matrix.shape[1]):
        mixed.addcmul_(planes[..., channel, None, :, :], matrix[:, channel, None, None])
    return mixed


def _bands(stacks: Tensor) -> list[slice]:
    count, sources, height, width, _ = stacks.shape
    row = count * sources * width
    return spans(height, max(batch_size(stacks.device, row), _LEAST_BAND_PIXELS // row))


@cache
def _matrices(device: torch.device) -> list[Tensor]:
    matrices = TO_LUMA[None], TO_CHROMA.T, FROM_CHROMA.T
    return [torch.tensor(matrix, device=device) for matrix in matrices]
