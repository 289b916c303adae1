"""Fuse one stack."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, get_args

from fusekit.errors import InputError
from fusekit.fuser import TASKS, Device, FocusMap, FocusMapFuser, Fuser, Task
from fusekit.image.arrays import Image
from fusekit.image.headers import Headers, SourceList
from fusekit.image.levels import FULL_WHITE, rescale
from fusekit.image.pages import Page
from fusekit.image.registration import Motion
from fusekit.image.survey import brightness, task_of
from fusekit.memory import require_memory
from fusekit.methods import Method, in_setting, make_fuser
from fusekit.pipeline import apply_fuser, require_fusable
from fusekit.shoot import Progress, open_shoot

DEFAULT_METHODS: dict[Task, str] = {"exposure": "refine", "focus": "layered"}
_KINDS: dict[Task, str] = {"exposure": "an exposure bracket", "focus": "a focus stack"}

log = logging.getLogger(__name__)


def fuse(
    sources: SourceList,
    method: Method | None = None,
    task: Task | None = None,
    *,
    align: bool | Motion = False,
    deghost: bool = False,
    **options: Any,
) -> Image:
    """Fuse an exposure bracket or a focus stack into one image.

    Parameters
    ----------
    sources
        Two or more images of one size, as arrays or paths, or a folder of them. An array is H×W or
        H×W×3 (RGB): uint8, uint16, or float in 0..1.
    method
        A name from ``fusekit list methods``, a Fuser or a function. The default suits the task.
    task
        ``"exposure"`` or ``"focus"``. The default is the method's, or is told from the sources.
    align
        Correct shift, rotation and scale, and crop to the common area. ``"shift"`` and
        ``"homography"`` ask for less and for more.
    deghost
        Keep a subject that moves during a bracket single.
    **options
        The method's options.

    Returns
    -------
    numpy.ndarray
        An image of the sources' deepest dtype, and of their size unless they were aligned.
    """
    motion: Motion | None = "similarity" if align is True else align or None
    fuser = None if method is None else make_fuser(method, **options)
    settings = Settings(fuser=fuser, task=task, motion=motion, deghost=deghost)
    headers = Headers(sources, crop=bool(motion))
    if headers.paths or motion or deghost:
        result = develop(headers, settings, **options)
        return rescale(result.image, FULL_WHITE, result.white)
    images = [page.decode().pixels for page in headers.pages]
    fuser = settings.choose_fuser(settings.task_for(images), **options)
    return apply_fuser(fuser, images).image


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to fuse a stack. Without a fuser, the task decides."""

    fuser: Fuser | None = None
    task: Task | None = None
    motion: Motion | None = None
    deghost: bool = False
    device: Device | None = None
    needs_map: bool = False

    def __post_init__(self) -> None:
        require_task(self.task)
        if self.motion not in (None, *get_args(Motion)):
            choices = ", ".join(get_args(Motion))
            raise InputError(f"align must be true, false or one of {choices}, not {self.motion!r}.")

    @property
    def given_task(self) -> Task | None:
        """The task that was asked for, or else the only one that the method suits."""
        is_specialist = self.fuser and len(self.fuser.tasks) == 1
        return self.task or (self.fuser.tasks[0] if self.fuser and is_specialist else None)

    @property
    def awaits_task(self) -> bool:
        """Whether the method cannot be set up until the frames have told their task."""
        return not self.given_task and (self.fuser is None or "task" in self.fuser.options)

    def task_for(self, images: Sequence[Image]) -> Task | None:
        return guess_task(images) if self.awaits_task else self.given_task

    def choose_fuser(self, task: Task | None, **options: Any) -> Fuser:
        fuser = self.fuser or make_fuser(DEFAULT_METHODS[task or TASKS[0]], **options)
        if self.needs_map and not isinstance(fuser, FocusMapFuser):
            raise InputError(f"{fuser.name} makes no focus map. Try --method layered.")
        return in_setting(fuser, task=task, device=self.device)


class Result(NamedTuple):
    """A fused image over its dtype's whole range, and what else a file of it needs."""

    image: Image
    focus_map: FocusMap | None
    alpha: Image | None
    white: int
    reference: Page


def develop(
    headers: Headers, settings: Settings, progress: Progress = lambda _: None, /, **options: Any
) -> Result:
    """Read, correct and fuse a stack. `options` are for the default method."""
    require_fusable(len(headers), headers.shape, settings.fuser)
    require_memory(headers, settings.fuser)

    @cache
    def prepared(task: Task | None) -> Fuser:
        fuser = settings.choose_fuser(task, **options)
        fuser.prepare()
        return fuser

    def prepare_early() -> None:
        if not settings.awaits_task:
            prepared(settings.given_task)

    with open_shoot(headers, progress, prepare_early) as shoot:
        shoot.task = task = settings.given_task or shoot.task
        fuser = prepared(task if settings.awaits_task else settings.given_task)
        log.info("Fusing %d frames as %s, with %s.", len(headers), _KINDS[task], fuser.name)
        if settings.deghost and task == "focus":
            raise InputError(
                "Deghosting is for exposure brackets: it would take a change of focus for "
                "movement. If these frames are a bracket, set the task to exposure."
            )
        if settings.motion:
            shoot.align(settings.motion)
        else:
            shoot.warn_if_unaligned()
        shoot.fill_transparency()
        if settings.deghost:
            shoot.deghost()
        image, focus_map = apply_fuser(fuser, shoot.frames())
        return Result(image, focus_map, shoot.alpha, shoot.white, headers.pages[shoot.reference])


def require_task(task: str | None) -> None:
    if task not in (None, *TASKS):
        raise InputError(f"The task must be {' or '.join(TASKS)}, not {task!r}.")


def guess_task(images: Sequence[Image]) -> Task:
    return task_of(list(map(brightness, images)))
