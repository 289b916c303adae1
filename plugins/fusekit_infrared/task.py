"""The task: which source is which, and where the colour comes from."""

import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np

from fusekit.image.arrays import Image
from fusekit.task import Evidence, Task
from fusekit.typing import Floats
from fusekit_datasets import names
from fusekit_infrared.thermal import has_true_color, with_counts_stretched

_ROLES = ("infrared", "visible")

log = logging.getLogger("fusekit.infrared")


class _InfraredTask(Task):
    def role_order(self, labels: Sequence[str], thumbnails: Sequence[Image] = ()) -> list[int]:
        """Go by any name of a role, such as IR, thermal, VIS or RGB, and else by the colours."""
        if len(labels) != len(_ROLES):
            return super().role_order(labels)  # It refuses them.
        first, second = _own_bands(labels)
        is_reversed = "visible" in first or "infrared" in second
        is_in_order = "infrared" in first or "visible" in second
        if is_reversed != is_in_order:
            return [1, 0] if is_reversed else [0, 1]
        if thumbnails and has_true_color(thumbnails[0]) and not has_true_color(thumbnails[1]):
            log.info("Taking %s for the visible image, as only it has true colours.", labels[0])
            return [1, 0]
        return [0, 1]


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
    balance=with_counts_stretched,
    recognise=_recognise,
    trial_stack=_trial_stack,
)
