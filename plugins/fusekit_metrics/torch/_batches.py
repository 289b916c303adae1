"""Check batches of images, and bring them into the form that the formulas take."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import torch
from torch import Tensor

from fusekit.errors import InputError, NotApplicableError
from fusekit.filters import GRAY_WEIGHTS
from fusekit_metrics import METRICS

Formula: TypeAlias = Callable[[Tensor, Tensor], Tensor]
"""From a B×C×H×W fused batch and K×B×C×H×W sources, the B×C scores of the planes."""

WHITE = 255

# A few times what float32 loses on the way from a level to 0..1 and back.
_LEVEL_TOLERANCE = 1e-4


def score_planes(name: str, formula: Formula, fused: Tensor, sources: Sequence[Tensor]) -> Tensor:
    """Check the batches as the exact metric `name` would, and average the channels' scores."""
    require_batches(fused, sources)
    _require_applicable(name, fused, len(sources))
    dtype = torch.promote_types(fused.dtype, torch.float32)
    device = fused.device
    batches = [fused, *sources]
    if device.type == "mps":  # It has no float64.
        batches = [batch.cpu() for batch in batches]
    batches = [batch.to(dtype) for batch in batches]
    if METRICS[name].prefers_gray:
        batches = [_gray(batch) for batch in batches]
    first, *others = torch.broadcast_tensors(*batches)
    stacked = others[0][None] if len(others) == 1 else torch.stack(others)
    return formula(first, stacked).mean(dim=1).to(dtype).to(device)


def levels(images: Tensor) -> Tensor:
    """Scale to 0..255, so that an 8-bit picture has whole values and its sums are exact."""
    scaled = images * WHITE
    error = scaled.detach() - scaled.detach().round()
    return scaled - error.masked_fill_(error.abs() > _LEVEL_TOLERANCE, 0)


def require_batches(fused: Tensor, sources: Sequence[Tensor]) -> None:
    _require_batch(fused, "fused")
    if not isinstance(sources, (list, tuple)):
        raise InputError(
            "sources must be a list of batches, such as [dark, bright]. "
            "For a B×K×C×H×W tensor, pass sources.unbind(1)."
        )
    for number, source in enumerate(sources, start=1):
        _require_batch(source, f"source {number}")
        if source.shape[0] != fused.shape[0] or source.shape[2:] != fused.shape[2:]:
            raise InputError(
                f"source {number} has shape {tuple(source.shape)} but fused has "
                f"{tuple(fused.shape)}. They must have one batch size, height and width."
            )
        if source.device != fused.device:
            raise InputError(
                f"source {number} is on {source.device} but fused is on {fused.device}. "
                "Move them to one device."
            )


def _require_batch(batch: Tensor, label: str) -> None:
    if not isinstance(batch, Tensor):
        raise InputError(
            f"{label} has type {type(batch).__name__}, but a tensor is needed. "
            "For arrays, use the functions of fusekit_metrics."
        )
    if batch.ndim != 4 or batch.shape[1] not in (1, 3):
        raise InputError(
            f"{label} has shape {tuple(batch.shape)}. Pass B×C×H×W, with 1 or 3 channels."
        )
    if not batch.is_floating_point():
        raise InputError(
            f"{label} has dtype {batch.dtype}. Pass floats in 0..1: divide 8-bit levels by 255."
        )


def _require_applicable(name: str, fused: Tensor, source_count: int) -> None:
    declared = METRICS[name]
    if declared.sources == "truth" and source_count != 1:
        raise NotApplicableError(
            f"{name} takes the ground truth as its only source, but got {source_count}."
        )
    if declared.sources == "any" and source_count < 2:
        raise NotApplicableError(f"{name} takes two or more sources, but got {source_count}.")
    height, width = fused.shape[2:]
    if min(height, width) < declared.min_side:
        raise NotApplicableError(
            f"fused is {width}×{height}, which is too small: "
            f"{name} needs at least {declared.min_side} pixels on each side."
        )


def _gray(batch: Tensor) -> Tensor:
    """Return the gray, rounded to 8 bits, with the gradient of the unrounded gray."""
    if batch.shape[1] == 1:
        return batch
    red, green, blue = levels(batch).double().split(1, dim=1)
    gray = GRAY_WEIGHTS[0] * red + GRAY_WEIGHTS[1] * green + GRAY_WEIGHTS[2] * blue
    rounding = ((gray + 0.5).floor() - gray).detach()
    return ((gray + rounding) / WHITE).to(batch.dtype)
