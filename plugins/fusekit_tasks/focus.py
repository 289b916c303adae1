"""Multi-focus fusion."""

import numpy as np
import scipy

from fusekit.image.arrays import Image
from fusekit.task import Evidence, Task
from fusekit_tasks.exposure import LIKELY, exposure_varies


def _recognise(evidence: Evidence) -> float:
    """Blur keeps the mean brightness."""
    return 0 if exposure_varies(evidence) else LIKELY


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
    recognise=_recognise,
    trial_stack=_trial_stack,
)
