"""Multi-exposure fusion."""

import numpy as np

from fusekit.image.arrays import Image
from fusekit.task import Evidence, Task

LIKELY = 0.5
"""Brightness alone is weak evidence, so a task that knows its sources for certain goes first."""

_HALF_A_STOP = 1.17  # The ratio of gamma-encoded values.


def exposure_varies(evidence: Evidence) -> bool:
    return max(evidence.brightnesses) > _HALF_A_STOP * min(evidence.brightnesses)


def _recognise(evidence: Evidence) -> float:
    return LIKELY if exposure_varies(evidence) else 0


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
