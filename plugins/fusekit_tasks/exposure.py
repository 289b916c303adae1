"""Multi-exposure fusion."""

import numpy as np

from fusekit.image.arrays import Image
from fusekit.task import Evidence, Task
from fusekit_tasks.changes import LIKELY, is_bracket


def _recognise(evidence: Evidence) -> float:
    return LIKELY if is_bracket(evidence) else 0


def _trial_stack(scene: Image, count: int) -> list[Image]:
    levels = scene.astype(int)
    dark, bright = levels**2 // 400, np.minimum(2 * levels + 10, 255)
    dimmed = (levels // (1 + index % 3) for index in range(count - 2))
    return [frame.astype(np.uint8) for frame in (dark, bright, *dimmed)]


EXPOSURE = Task(
    name="exposure",
    summary="A bracket of darker and brighter frames.",
    stack_name="an exposure bracket",
    default_method="refine",
    default_suite="exposure",
    demo_dataset="demo_exposure",
    bracketed=True,
    recognise=_recognise,
    trial_stack=_trial_stack,
)
