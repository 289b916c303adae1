"""Fuse one stack."""

import logging
import os
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, cast, get_args

from fusekit.errors import InputError
from fusekit.fuser import FocusMapFuser, Fuser
from fusekit.fusion.apply import apply_fuser, folds, require_fusable
from fusekit.fusion.correcting import correct, stated_reference
from fusekit.fusion.corrections.tracking import Motion
from fusekit.fusion.frame_files import frame_paths, save_frames
from fusekit.fusion.grouping import require_one_view
from fusekit.fusion.loading import Progress, SourceStack
from fusekit.fusion.memory import require_memory
from fusekit.fusion.task_choice import any_task_if_alike, recognised_task, stated_task
from fusekit.image.arrays import Image
from fusekit.image.io.headers import Headers, SourceList
from fusekit.image.io.levels import require_white
from fusekit.image.io.pages import Page
from fusekit.plugin_host.methods import Method, in_setting, make_fuser
from fusekit.plugin_host.registry import installed
from fusekit.task import Task
from fusekit.typing import Device, FocusMap

log = logging.getLogger(__name__)


def fuse(
    sources: SourceList,
    method: Method | None = None,
    task: str | None = None,
    *,
    align: bool | Motion | None = None,
    deghost: bool | None = None,
    balance: bool | None = None,
    retouch: bool | None = None,
    reference: str | os.PathLike[str] | int | None = None,
    white: int | None = None,
    one_stack: bool = False,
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
        A name from ``fusekit list tasks``. The default is the method's, or else the sources'.
    align
        By default, files that moved are aligned and keep their size, and arrays are taken as they
        are. True aligns either, and crops to the common area. ``"shift"``, ``"similarity"`` and
        ``"homography"`` also state the model. False never aligns.
    deghost
        Keep a subject that moves during a bracket single. By default, files are deghosted if
        something moved, and arrays are not.
    balance
        Even out flicker. By default, the files of a focus stack are balanced, and arrays are not.
    retouch
        Remove stuck pixels and dust. By default, from a focus stack's files, and not from arrays.
    reference
        The path or the index of the source that the others are aligned to, and whose moving
        subjects stay. The default is the middle one.
    white
        The level that stands for white in 16-bit sources, such as 4095 for a 12-bit camera.
    one_stack
        Fuse files even if they look like pictures of different things.
    **options
        The method's options.

    Returns
    -------
    numpy.ndarray
        An image of the sources' deepest dtype, and of their size unless `align` crops it.

    Examples
    --------
    >>> dark, bright = (np.full((8, 8), level, np.uint8) for level in (40, 200))
    >>> fuse([dark, bright], "mean").item(0)
    120
    """
    if isinstance(reference, str | os.PathLike):
        reference = Path(reference)
    fuser = None if method is None else make_fuser(method, **options)
    settings = Settings(
        fuser=fuser,
        task=task,
        align=align,
        deghost=deghost,
        balance=balance,
        retouch=retouch,
        reference=reference,
        white=white,
        one_stack=one_stack,
    )
    headers = Headers(sources, crop=bool(align), adapt=True)
    result = fuse_stack(headers, settings, **options)
    return headers.to_source_scale(result.image, result.white)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to fuse a stack. What is None is decided by the stack, but arrays are not corrected."""

    fuser: Fuser | None = None
    task: str | None = None
    align: bool | Motion | None = None
    deghost: bool | None = None
    balance: bool | None = None
    retouch: bool | None = None
    reference: Path | int | None = None
    white: int | None = None
    one_stack: bool = False
    device: Device | None = None
    needs_map: bool = False
    frames_folder: Path | None = None
    overwrite_frames: bool = False

    def __post_init__(self) -> None:
        stated_task(self.task, ())
        require_white(self.white)
        if self.align not in (None, True, False, *get_args(Motion)):
            choices = ", ".join(get_args(Motion))
            raise InputError(f"align must be true, false or one of {choices}, not {self.align!r}.")


class Result(NamedTuple):
    """A fused image over its dtype's whole range, and what else a file of it needs."""

    image: Image
    focus_map: FocusMap | None
    alpha: Image | None
    white: int
    reference: Page


def fuse_stack(
    headers: Headers, settings: Settings, progress: Progress = lambda _: None, /, **options: Any
) -> Result:
    """Read, correct and fuse a stack. `options` are for the default method."""
    require_fusable(len(headers), headers.shape, settings.fuser)
    # Arrays that need no correction are in memory already, and are taken as they are.
    is_asked = settings.align or settings.deghost or settings.balance or settings.retouch
    lazy = bool(headers.paths or is_asked or settings.frames_folder)
    by_default = None if all(page.path for page in headers.pages) else False
    align = by_default if settings.align is None else settings.align
    deghost = by_default if settings.deghost is None else settings.deghost
    balance = by_default if settings.balance is None else settings.balance
    retouch = by_default if settings.retouch is None else settings.retouch
    stated = stated_reference(headers, settings.reference)
    folder = settings.frames_folder
    saved = frame_paths(headers, folder, settings.overwrite_frames) if folder else []
    if lazy:
        require_memory(headers, settings.fuser)
    named = [settings.fuser] if settings.fuser else []
    task = stated_task(settings.task, named)

    # Sources with roles come from different sensors, and need not look alike.
    checks_view = len(headers.paths) > 1 and not (settings.one_stack or (task and task.roles))
    decides = checks_view or (lazy and None in (task, align, deghost))
    stack = SourceStack(headers, lazy=lazy, progress=progress, keeps_thumbnails=decides)
    with closing(stack):
        fuser = None
        if task or (settings.fuser and "task" not in settings.fuser.options):
            fuser = _prepared_fuser(settings, task, options)  # While the first frames decode.
        stack.scale(settings.white)
        if fuser and not (task or lazy or folds(fuser, len(headers))):
            task = any_task_if_alike(named)
        task = task or recognised_task([stack.evidence()], named)
        if checks_view and not task.roles:
            require_one_view(stack.thumbnails(), headers.labels)
        fuser = fuser or _prepared_fuser(settings, task, options)
        order = task.role_order(headers.labels, stack.thumbnails() if headers.paths else ())
        reference = 0
        if lazy:
            kind = task.stack_name or f"a stack for {task.name}"
            log.info("Fusing %d frames as %s, with %s.", len(headers), kind, fuser.name)
            reference = correct(
                stack,
                task,
                align=align,
                deghost=deghost,
                balance=balance,
                retouch=retouch,
                reference=stated,
            )
        brightnesses = [stack.brightnesses[index] for index in order] if lazy else None
        frames = stack.frames(order)
        if task.balance and balance is not False:
            frames = task.balance(frames)
        image, focus_map = apply_fuser(fuser, frames, task, brightnesses)
        if saved:
            save_frames(stack, saved)
        return Result(image, focus_map, stack.alpha, stack.white, headers.pages[reference])


def _prepared_fuser(settings: Settings, task: Task | None, options: dict[str, Any]) -> Fuser:
    fuser = settings.fuser or make_fuser(cast(Task, task).default_method, **options)
    if settings.needs_map and not isinstance(fuser, FocusMapFuser):
        methods = installed().methods
        makers = sorted(name for name in methods if issubclass(methods[name], FocusMapFuser))
        raise InputError(f"{fuser.name} makes no focus map. These do: {', '.join(makers)}.")
    fuser = in_setting(fuser, task=task.name if task else None, device=settings.device)
    fuser.prepare()
    return fuser
