"""Decide which corrections a stack needs, apply them, and say so in one line each."""

import logging
from pathlib import Path

import numpy as np

from fusekit.errors import InputError
from fusekit.fusion.corrections.alignment import Alignment, may_have_moved
from fusekit.fusion.corrections.dust import find_shadows, without_shadows
from fusekit.fusion.corrections.flicker import flicker_gains, with_gains
from fusekit.fusion.corrections.ghosts import shows_movement, without_ghosts
from fusekit.fusion.corrections.motion import Rules
from fusekit.fusion.corrections.stuck_pixels import StuckPixels
from fusekit.fusion.corrections.survey import darkest_first, middle_out
from fusekit.fusion.corrections.tracking import Motion
from fusekit.fusion.loading import SourceStack
from fusekit.image.io.headers import Headers
from fusekit.image.io.pages import Raster
from fusekit.task import Task

log = logging.getLogger(__name__)


def stated_reference(headers: Headers, reference: Path | int | None) -> int | None:
    """Return the index of the frame that the user named."""
    if reference is None:
        return None
    if not isinstance(reference, Path):
        if reference not in range(len(headers)):
            raise InputError(f"reference must be from 0 to {len(headers) - 1}, not {reference}.")
        return reference
    files = {index: page.path for index, page in enumerate(headers.pages) if page.path}
    found = [index for index, path in files.items() if path.resolve() == reference.resolve()]
    found = found or [index for index, path in files.items() if path.name == str(reference)]
    if not found:
        raise InputError(f"The reference {reference} is not one of the sources. Name one of them.")
    if len(found) > 1:
        raise InputError(f"The reference {reference} names {len(found)} frames. It must name one.")
    return found[0]


def correct(
    stack: SourceStack,
    task: Task,
    *,
    align: bool | Motion | None,
    deghost: bool | None,
    balance: bool | None,
    retouch: bool | None,
    reference: int | None,
) -> int:
    """Correct a stack, where None means "if it needs it". Return the frame that the rest follow."""
    if deghost and not task.bracketed:
        raise InputError(
            f"Deghosting is for exposure brackets: it would take the differences of {task.name} "
            "frames for movement. If these are a bracket, set the task to exposure."
        )
    if balance and task.bracketed:
        raise InputError("Balancing would undo a bracket. If this is none, set the task to focus.")
    if retouch and (task.bracketed or task.roles):
        raise InputError(
            "Retouching is for focus stacks: only a change of focus tells a stuck pixel from a "
            "star. If this is one, set the task to focus."
        )
    count, stated = len(stack.headers), reference
    order = darkest_first(stack.brightnesses) if task.bracketed else list(range(count))
    if reference is None:
        reference = middle_out(stack.brightnesses)[0] if task.bracketed else count // 2
    # Sources with roles come from different sensors, so their differences are not movement.
    may_decide = not task.roles
    alignment = None
    if align or (align is None and may_decide):
        alignment = _alignment(stack, task, align, order, reference)
    if retouch or (retouch is None and may_decide and task.evenly_lit):
        _retouch(stack, alignment, demanded=bool(retouch))
    if alignment:
        _align(stack, alignment, reference, crops=bool(align))
    # A microscope's slices are measurements, and their brightness is part of the data.
    is_photographed = len(stack.headers.paths) > 1 and not stack.headers.is_z_stack
    if not task.balance and (balance or (balance is None and task.evenly_lit and is_photographed)):
        _balance(stack, stated, demanded=bool(balance))
    stack.fill_transparency(reference, borders=bool(alignment) and not align)
    if deghost or (deghost is None and may_decide and task.bracketed):
        thumbnails = stack.thumbnails()
        if deghost or shows_movement(thumbnails[index] for index in order):
            _deghost(stack, reference, demanded=bool(deghost))
        else:
            log.info("Nothing moved in the scene, so it is not deghosted.")
    return reference


def _alignment(
    stack: SourceStack, task: Task, asked: bool | Motion | None, order: list[int], reference: int
) -> Alignment | None:
    """Measure how the frames moved, if they did."""
    rules = Rules(
        motion=asked if isinstance(asked, str) else None,
        bracketed=task.bracketed,
        demanded=bool(asked),
        one_file=len(stack.headers.paths) == 1 and not (asked or task.bracketed),
    )
    thumbnails, labels, alignment = stack.thumbnails(), stack.headers.labels, None
    if asked or may_have_moved((thumbnails[index] for index in order), stack.shape, rules):
        images = (raster.pixels for raster in stack.read(order, "Aligning"))
        alignment = Alignment(images, order, reference, stack.shape, labels, rules)
    if not (alignment and alignment.motion):
        log.info("No motion found between the frames, so they are not resampled.")
        return None
    return alignment


def _align(stack: SourceStack, alignment: Alignment, reference: int, crops: bool) -> None:
    stack.correct(alignment.apply)
    stack.shape = alignment.height, alignment.width, stack.shape[2]
    size = f"cropped to {alignment.width}x{alignment.height}" if crops else "kept their size"
    log.info(
        "Aligned to %s by %s, moving frames by up to %.1f pixels, and %s.",
        *(stack.headers.labels[reference], alignment.motion, alignment.largest_move, size),
    )


def _retouch(stack: SourceStack, alignment: Alignment | None, demanded: bool) -> None:
    """Mend what lies on the sensor, before alignment moves it."""
    count = len(stack.headers)
    indices = sorted({0, count // 2, count - 1}, reverse=True)  # The last is still decoded.
    frames = [raster.pixels for raster in stack.read(indices, "Retouching")]
    if (stuck := StuckPixels(frames, demanded)).count:
        stack.correct(lambda _, frame: Raster(stuck.mended(frame.pixels), frame.alpha))
        frames = list(map(stuck.mended, frames))
        log.info("Removed stuck pixels: %d.", stuck.count)
    if alignment and (shadows := find_shadows(frames, [alignment.matrices[i] for i in indices])):
        stack.correct(lambda _, frame: Raster(without_shadows(frame.pixels, shadows), frame.alpha))
        log.info("Removed spots of dust: %d.", len(shadows))


def _balance(stack: SourceStack, reference: int | None, demanded: bool) -> None:
    if (gains := flicker_gains(stack.cell_levels, reference, demanded)) is None:
        return
    stack.correct(lambda index, frame: Raster(with_gains(frame.pixels, gains[index]), frame.alpha))
    largest = np.abs(gains - 1).max()
    log.info("Evened out flicker, changing levels by up to %.0f%%.", 100 * largest)


def _deghost(stack: SourceStack, reference: int, demanded: bool) -> None:
    still = next(stack.read([reference], "Deghosting")).pixels

    def step(index: int, raster: Raster) -> Raster:
        if index == reference:
            return raster
        return Raster(without_ghosts(raster.pixels, still, demanded=demanded))

    stack.correct(step)
    log.info("Moving subjects stay where %s has them.", stack.headers.labels[reference])
