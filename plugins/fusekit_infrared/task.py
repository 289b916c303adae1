"""The task: which source is which, and where the colour comes from."""

from collections.abc import Sequence

import numpy as np

from fusekit.image.arrays import Image
from fusekit.task import Task
from fusekit.typing import Floats
from fusekit_datasets import names


class _InfraredTask(Task):
    def role_order(self, labels: Sequence[str]) -> list[int]:
        """Know the roles by their other names too, such as IR and VIS."""
        order = super().role_order(labels)
        first, second = (
            sum(names.INFRARED[word] - 1 for word in words if word in names.INFRARED)
            for words in names.own_words([label.replace("/", " ") for label in labels])
        )
        return order if first == second else [0, 1] if first < second else [1, 0]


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
    roles=("infrared", "visible"),
    chroma=_of_the_visible,
    trial_stack=_trial_stack,
)
