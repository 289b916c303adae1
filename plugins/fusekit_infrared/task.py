"""The task: which source is which, and where the colour comes from."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from fusekit.image.arrays import Image
from fusekit.task import Evidence, Task
from fusekit.typing import Floats
from fusekit_datasets import names

_ROLES = ("infrared", "visible")


class _InfraredTask(Task):
    def role_order(self, labels: Sequence[str]) -> list[int]:
        """Know the roles by their other names too, such as IR, thermal, VIS and RGB."""
        if len(labels) != len(_ROLES):
            return super().role_order(labels)  # It refuses them.
        first, second = _own_bands(labels)
        is_reversed = "visible" in first or "infrared" in second
        is_in_order = "infrared" in first or "visible" in second
        return [1, 0] if is_reversed and not is_in_order else [0, 1]


def _recognise(evidence: Evidence) -> float:
    """Go by names alone: a gray picture beside a coloured one could be many things."""
    if len(evidence.labels) != len(_ROLES):
        return 0
    return _own_bands(evidence.labels) in ([{"infrared"}, {"visible"}], [{"visible"}, {"infrared"}])


def _own_bands(labels: Sequence[str]) -> list[set[str]]:
    """Return the bands that each of two paths names more often than the other does.

    So the name of a folder that holds both, such as ``ir_vis``, tells nothing.
    """
    first, second = (Counter(names.bands(label)) for label in labels)
    return [set(first - second), set(second - first)]


def _of_the_visible(chromas: Floats) -> Floats:
    return chromas[1]


def _trial_stack(scene: Image, count: int) -> list[Image]:
    """The infrared is gray, and brighter where the scene is red."""
    red = np.broadcast_to(scene[..., :1], scene.shape) if scene.ndim == 3 else scene
    return [red // 2 + 64, scene]


INFRARED = _InfraredTask(
    name="infrared",
    summary="A thermal image and a visible one of the same view.",
    stack_name="an infrared-visible pair",
    default_method="laplacian",
    default_suite="infrared",
    demo_dataset="demo_infrared",
    roles=_ROLES,
    chroma=_of_the_visible,
    recognise=_recognise,
    trial_stack=_trial_stack,
)
