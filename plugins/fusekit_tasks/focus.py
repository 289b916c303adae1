"""Multi-focus fusion."""

import numpy as np
import scipy

from fusekit.image.arrays import Image
from fusekit.task import Evidence, Task
from fusekit_tasks.changes import LIKELY


def _recognise(evidence: Evidence) -> float:
    """Any stack that is no bracket. The claim is the weaker, so the frames are looked at once."""
    return LIKELY / 2


def _trial_stack(scene: Image, count: int) -> list[Image]:
    """Each frame is sharp in one vertical stripe."""
    blurred = scipy.ndimage.uniform_filter(scene / 1, 5, mode="nearest", axes=(0, 1))
    blurred, width = blurred.round().astype(np.uint8), scene.shape[1]
    stripes = (np.arange(width) * count // width).reshape(-1, *[1] * (scene.ndim - 2))
    return [np.where(stripes == index, scene, blurred) for index in range(count)]


FOCUS = Task(
    name="focus",
    summary="A stack of frames that are sharp at different depths.",
    stack_name="a focus stack",
    default_method="layered",
    default_suite="focus",
    demo_dataset="demo_focus",
    evenly_lit=True,
    recognise=_recognise,
    trial_stack=_trial_stack,
)
