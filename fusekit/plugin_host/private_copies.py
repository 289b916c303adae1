"""Give a third party's code copies of its inputs, which every other method and metric shares.

The read-only flag is not enough: NumPy lets it be unset, and `torch.from_numpy` ignores it.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import distribution
from typing import Any

import numpy as np

from fusekit.errors import PluginError
from fusekit.metric import Metric
from fusekit.picture import Picture
from fusekit.plugin_host.faults import blaming, explaining

DISTRIBUTION = "fusekit-imaging"


def is_built_in(definition: Any) -> bool:
    """Tell whether a class or function belongs to a plugin that ships with fusekit."""
    return getattr(definition, "__module__", "").partition(".")[0] in _built_in_packages()


@cache
def _built_in_packages() -> set[str]:
    points = distribution(DISTRIBUTION).entry_points.select(group="fusekit")
    return {point.module.partition(".")[0] for point in points} - {"fusekit"}


def guard_metric(metric: Metric) -> Metric:
    is_exposed = type(metric) is Metric and not is_built_in(metric.formula)
    return GuardedMetric(**vars(metric)) if is_exposed else metric


class GuardedMetric(Metric):
    """Scores copies, which are kept for their memos. One that was changed is made anew."""

    def _score_plane(self, fused: Picture, *sources: Picture) -> float:
        return Metric._score_plane(replace(self, formula=self._score_copies), fused, *sources)

    def _score_copies(self, fused: Picture, sources: Sequence[Picture]) -> float:
        name, originals = f"The metric {self.name}", [fused, *sources]
        copies = [picture.cached(_copy_for, self.name) for picture in originals]
        try:
            with blaming(name), explaining(name):
                value = self.formula(copies[0], copies[1:])
        finally:
            restored = list(map(_restore, copies, originals))
        if any(restored):
            raise PluginError(
                f"{name} changed its pictures, which are read-only. Work on a copy: "
                "torch.from_numpy and an array's views share its memory."
            )
        return _as_score(value, name)


def _copy_for(picture: Picture, _metric: str = "") -> Picture:
    return picture.derive(picture.pixels.copy())


def _restore(copy: Picture, original: Picture) -> bool:
    """Undo a change to a copy and forget its features. Return whether there was one."""
    if is_changed := not np.array_equal(copy.pixels, original.pixels):
        vars(copy).update(vars(_copy_for(original)))
    return is_changed


def _as_score(value: Any, name: str) -> float:
    shape = tuple(getattr(value, "shape", ()))
    if math.prod(shape) == 1 and hasattr(value, "__float__"):
        return float(value.item() if hasattr(value, "item") else value)
    found = f"shape {shape}" if shape else type(value).__name__
    raise PluginError(f"{name} returned {found}, not one number.")
