"""Any metric for a batch of tensors, through its exact form on the CPU."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

import fusekit_metrics
from fusekit.image.arrays import Image
from fusekit.picture import Color

from ._batches import require_batches


def score(
    fused: Tensor, sources: Sequence[Tensor], ids: Iterable[str], color: Color = "channels"
) -> dict[str, Tensor]:
    """Score a batch by the exact metrics, as a run would score the saved images.

    Parameters
    ----------
    fused
        B×C×H×W floats in 0..1, on any device. They are clipped to that range.
    sources
        A list of such batches.
    ids
        Keys of `fusekit_metrics.METRICS`, such as ``["qabf", "viff"]``.
    color
        Score RGB as the mean of its "channels", as "gray", or with the channels "side_by_side".

    Returns
    -------
    dict
        For each id, B scores in float64 on the CPU, with no gradient.
    """
    require_batches(fused, sources)
    names = [ids] if isinstance(ids, str) else list(ids)
    scenes = zip(*map(_images, [fused, *sources]), strict=True)
    rows = [fusekit_metrics.score(first, others, names, color) for first, *others in scenes]
    return {name: torch.tensor([row[name] for row in rows], dtype=torch.float64) for name in names}


def _images(batch: Tensor) -> Image:
    dtype = torch.promote_types(batch.dtype, torch.float32)
    return batch.detach().to("cpu", dtype).clamp(0, 1).permute(0, 2, 3, 1).numpy()
