"""Scores for scenes with a true focus map. They show how a method copes with defocus spread."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fusekit.metric import metric
from fusekit.picture import Picture

_BAND = 8


@metric(title="Map accuracy", better="higher", sources="map", bounds=(0, 1), citation="Xu 2020")
def map_accuracy(fused: Picture, sources: Sequence[Picture]) -> float:
    """Share of pixels at which a method's focus map names the right source."""
    return np.mean(fused.pixels == sources[0].pixels).item()


@metric(
    title="Boundary RMSE", better="lower", sources="boundary", bounds=(0, 255), citation="Xu 2020"
)
def boundary_rmse(fused: Picture, sources: Sequence[Picture]) -> float:
    """Root mean square error against the ground truth, within 8 pixels of a focus boundary."""
    truth, focus_map = sources
    band = focus_map.cached(_boundary_band)
    errors = fused.pixels[band].astype(np.float64) - truth.pixels[band]
    return np.sqrt(np.sum(errors**2) / errors.size)


def _boundary_band(focus_map: Picture) -> NDArray[np.bool_]:
    from scipy.ndimage import morphological_gradient

    return morphological_gradient(focus_map.pixels, size=2 * _BAND + 1) > 0
