"""From a stack's files to a finished file, with nothing lost on the way."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fusekit.errors import InputError
from fusekit.fusion.fuse import Result, Settings, fuse_stack
from fusekit.fusion.loading import Progress
from fusekit.image.arrays import Image, convert
from fusekit.image.io.focus_maps import map_to_picture
from fusekit.image.io.headers import Depth, Headers, by_plane, pages_of
from fusekit.image.io.pages import Page, Tags
from fusekit.image.io.signature import signature
from fusekit.image.io.writing import (
    format_of,
    require_writable,
    stored_dtype,
    write_image,
    write_planes,
)

_GRAY_LEVELS = 256

log = logging.getLogger(__name__)


def fuse_to_file(
    sources: Sequence[Path],
    out: Path,
    settings: Settings,
    overwrite: bool,
    progress: Progress,
    map_out: Path | None = None,
    *,
    depth: Depth | None = None,
    stamp: str = "",
) -> None:
    """Fuse files or folders into `out`, at the sources' `depth` unless one is given.

    The focus map goes into `map_out`. A hyperstack is fused for each channel and time point.
    `stamp` ends the result's Software tag.
    """
    if depth == 16 and format_of(out) == "jpeg":
        raise InputError(f"{out} is a JPEG file, which holds 8 bits. For 16, write a TIFF or PNG.")
    pages, outputs = pages_of(sources), [out, map_out] if map_out else [out]
    planes = by_plane(pages)
    _require_safe_outputs(outputs, sources, pages, overwrite)
    if len(planes) > 1:
        if settings.frames_folder:
            raise InputError("--save-frames takes one stack, not a hyperstack of several.")
        # Aligned each by itself, the channels would move apart.
        settings = replace(settings, align=settings.align or False)
    stacks, results = [], []
    try:
        for (time, channel), slices in planes.items():
            if len(planes) > 1:
                log.info("Channel %d, time point %d:", channel + 1, time + 1)
            stacks.append(Headers(slices, crop=bool(settings.align), depth=depth, adapt=True))
            results.append(fuse_stack(stacks[-1], settings, progress))
    except MemoryError:
        raise InputError("Memory ran out. Fuse smaller frames, or with a default method.") from None

    _require_safe_outputs(outputs, sources, pages, overwrite)  # Minutes may have passed.
    progress(f"Writing {out}")
    _write_results(out, stacks, results, depth, stamp)
    if map_out:
        _write_maps(map_out, stacks, results, depth)


def _write_results(
    path: Path,
    stacks: Sequence[Headers],
    results: Sequence[Result],
    depth: Depth | None,
    stamp: str,
) -> None:
    headers, first = stacks[0], results[0]
    stored = stored_dtype(path, np.dtype(np.uint8) if depth == 8 else headers.dtype)
    if not depth and stored != headers.dtype:
        log.info("%s holds %d bits a sample, fewer than the frames.", path, 8 * stored.itemsize)
    # A file of the sources' own type keeps their numbers. Any other is a picture to look at.
    if stored == headers.source_dtype or stored.kind == "f":
        pairs = zip(stacks, results, strict=True)
        images = [stack.to_source_scale(result.image, result.white) for stack, result in pairs]
        profile = headers.source_profile
    else:
        images, profile = [result.image for result in results], headers.profile
    tags = dict(first.reference.tags)
    if profile != first.reference.profile:
        tags.pop("ColorSpace", None)
    images = [convert(image, stored) for image in images]
    _write(path, stacks, images, tags, profile, first.alpha, stamp)


def _write_maps(
    path: Path, stacks: Sequence[Headers], results: Sequence[Result], depth: Depth | None
) -> None:
    """Write frame indices where they can be measured, and else a picture."""
    maps = [result.focus_map for result in results if result.focus_map is not None]
    kind, count = format_of(path), len(stacks[0])
    if kind == "jpeg" or (kind == "png" and depth != 16 and count <= _GRAY_LEVELS):
        maps = [map_to_picture(each, count) for each in maps]
    tags = {name: tag for name, tag in results[0].reference.tags.items() if "Resolution" in name}
    if maps:
        _write(path, stacks, maps, tags)


def _write(
    path: Path,
    stacks: Sequence[Headers],
    images: Sequence[Image],
    tags: Tags,
    profile: bytes | None = None,
    alpha: Image | None = None,
    stamp: str = "",
) -> None:
    """Sign and write the image of each stack: with the calibration, if a microscope took them."""
    tags = {**tags, "Software": ("string", f"{signature(stacks[0].paths[0])} {stamp}".strip())}
    last = stacks[-1].pages[0]
    if not last.calibration or format_of(path) != "tiff" or (alpha is not None and not images[1:]):
        write_image(path, images[0], profile, tags=tags, alpha=alpha)
        return
    if len({image.shape for image in images}) > 1:
        raise InputError("Alignment cropped the channels differently. Fuse them without --align.")
    times, channels = (index + 1 for index in last.plane)
    planes = np.reshape(images, (times, channels, *np.atleast_3d(images[0]).shape))
    write_planes(path, planes, last.calibration, profile, tags)


def _require_safe_outputs(
    outputs: Sequence[Path], named: Sequence[Path], pages: Sequence[Page], overwrite: bool
) -> None:
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("The image and the focus map need a file each.")
    # A file that was named is a source, even if it is left out as an earlier result.
    frames = {page.path for page in pages if page.path}
    require_no_source(outputs, [*frames, *filter(Path.is_file, named)])
    for path in outputs:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file for the result.")
        require_writable(path, pages[0].shape)
        if format_of(path) != "tiff" and any(page.plane != (0, 0) for page in pages):
            raise InputError(f"{path} cannot hold several channels or time points. Write a TIFF.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Pass --overwrite to replace it.")


def require_no_source(outputs: Sequence[Path], sources: Sequence[Path]) -> None:
    existing = {_identity(path): path for path in outputs if path.exists()}
    for source in sources if existing else ():
        if path := existing.get(_identity(source)):
            raise InputError(f"{path} is one of the sources. Write the result elsewhere.")


def _identity(path: Path) -> tuple[int, int]:
    """Return what `Path.samefile` compares, so that a batch need not compare every pair."""
    status = path.stat()
    return status.st_dev, status.st_ino
