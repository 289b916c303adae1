"""Fuse one stack."""

import logging
import os
from collections.abc import Iterable, Sequence
from typing import Any

from fusekit.errors import InputError
from fusekit.fuser import TASKS, Fuser, Task
from fusekit.image.arrays import Image
from fusekit.image.color import luma
from fusekit.image.sources import Source, load_sources
from fusekit.methods import Method, in_setting, make_fuser
from fusekit.pipeline import apply_fuser

DEFAULT_METHODS: dict[Task, str] = {"exposure": "fmmef", "focus": "gfdf"}

log = logging.getLogger(__name__)


def fuse(
    sources: Iterable[Source] | str | os.PathLike[str],
    method: Method | None = None,
    task: Task | None = None,
    **options: Any,
) -> Image:
    """Fuse an exposure bracket or a focus stack into one image.

    Parameters
    ----------
    sources
        Two or more aligned images of one size, as arrays or paths, or a folder of them. An array
        is H×W or H×W×3 (RGB): uint8, uint16, or float in 0..1.
    method
        A name from ``fusekit list methods``, a Fuser or a function. The default suits the task.
    task
        ``"exposure"`` or ``"focus"``. The default is the method's, or is told from the sources.
    **options
        The method's options.

    Returns
    -------
    numpy.ndarray
        An image of the sources' size and their deepest dtype.
    """
    loaded = load_sources(sources)
    fuser = choose_fuser(loaded.images, method, task, **options)
    return loaded.to_file_scale(apply_fuser(fuser, loaded.images).image)


def choose_fuser(
    images: Sequence[Image], method: Method | None, task: Task | None, **options: Any
) -> Fuser:
    require_task(task)
    if method is None:
        task = task or guess_task(images)
        method = DEFAULT_METHODS[task]
        log.info("Fusing %d images for %s, with %s.", len(images), task, method)
    fuser = make_fuser(method, **options)
    if task is None and "task" in fuser.options:
        task = guess_task(images)
    return in_setting(fuser, task=task, device=None)


def require_task(task: str | None) -> None:
    if task not in (None, *TASKS):
        raise InputError(f"The task must be {' or '.join(TASKS)}, not {task!r}.")


def guess_task(images: Sequence[Image]) -> Task:
    """Tell a bracket from a focus stack: blur keeps the mean brightness, and exposure does not."""
    step = max(min(images[0].shape[:2]) // 128, 1)
    means = [float(luma(image[::step, ::step]).mean()) for image in images]
    # Half a stop changes gamma-encoded values by 17%.
    return "exposure" if max(means) > 1.17 * min(means) else "focus"
