"""Metrics for image fusion: one function for each id, and `score` for several at once.

>>> import numpy as np
>>> ramp = np.arange(256, dtype=np.uint8).reshape(16, 16)
>>> mi(ramp, [ramp, ramp])
16.0
>>> score(ramp, [ramp, ramp], ["en", "nmi"])
{'en': 8.0, 'nmi': 2.0}
"""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches

from numpy.typing import ArrayLike

from fusekit.errors import InputError
from fusekit.metric import Metric, as_pictures
from fusekit.picture import Color

from ._contrast_sensitivity import qcb, qcv
from ._edge_transfer import nabf, qabf, qg, qg_liu
from ._fidelity import vif, viff
from ._fmi import fmi, fmi_wavelet
from ._information import ce, en, mi, mi_vifb, ncie, nmi, te, te_liu, te_mefb
from ._mef_ssim import mef_ssim
from ._mef_ssim_d import mef_ssim_d
from ._niqe import niqe
from ._phase import qp
from ._sharpness import ag, ag_mefb, ag_mffw, ei, gld, gld_mffw, qsf, sf
from ._similarity import gt_ssim, ms_ssim, ssim, ssim_vifb
from ._statistics import cc, gt_psnr, lif, msd, psnr, psnr_mefb, rmse_vifb, scd, sd
from ._weighted_similarity import qc, qc_mefb, qw, qw_mefb, qy

__all__ = [
    "METRICS",
    "ag",
    "ag_mefb",
    "ag_mffw",
    "cc",
    "ce",
    "ei",
    "en",
    "fmi",
    "fmi_wavelet",
    "gld",
    "gld_mffw",
    "gt_psnr",
    "gt_ssim",
    "lif",
    "mef_ssim",
    "mef_ssim_d",
    "mi",
    "mi_vifb",
    "ms_ssim",
    "msd",
    "nabf",
    "ncie",
    "niqe",
    "nmi",
    "psnr",
    "psnr_mefb",
    "qabf",
    "qc",
    "qc_mefb",
    "qcb",
    "qcv",
    "qg",
    "qg_liu",
    "qp",
    "qsf",
    "qw",
    "qw_mefb",
    "qy",
    "rmse_vifb",
    "scd",
    "score",
    "sd",
    "sf",
    "ssim",
    "ssim_vifb",
    "te",
    "te_liu",
    "te_mefb",
    "vif",
    "viff",
]

METRICS: dict[str, Metric] = {
    name: globals()[name].metric for name in __all__ if name not in ("METRICS", "score")
}
"""The declaration of every metric, by id."""


def score(
    fused: ArrayLike, sources: Iterable[ArrayLike], ids: Iterable[str], color: Color = "channels"
) -> dict[str, float]:
    """Score a fused image by several metrics, which share their work.

    Parameters
    ----------
    fused
        H×W or H×W×3 (RGB): uint8, uint16, or float in 0..1. It is rounded to 8 bits.
    sources
        A list of images of the same size.
    ids
        Keys of `METRICS`, such as ``["qabf", "viff"]``.
    color
        Score RGB as the mean of its "channels", as "gray", or with the channels "side_by_side".

    Returns
    -------
    dict
        The score for each id, in the order given. An undefined score is NaN.
    """
    metrics = [_find(name) for name in ([ids] if isinstance(ids, str) else ids)]
    pictures = as_pictures(fused, sources)
    return {metric.name: metric.score(*pictures, color) for metric in metrics}


def _find(name: str) -> Metric:
    if name not in METRICS:
        candidates = get_close_matches(str(name).lower(), METRICS) or METRICS
        raise InputError(f"There is no metric {name!r}. Try one of: {', '.join(candidates)}.")
    return METRICS[name]
