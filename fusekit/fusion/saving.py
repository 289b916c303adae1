"""From a stack's files to a finished file, with nothing lost on the way."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fusekit.errors import InputError
from fusekit.fusion.fuse import Settings, fuse_stack
from fusekit.fusion.loading import Progress
from fusekit.image.io.focus_maps import map_to_picture
from fusekit.image.io.headers import Headers
from fusekit.image.io.levels import FULL_WHITE, rescale
from fusekit.image.io.signature import signature
from fusekit.image.io.writing import stored_dtype, write_image

log = logging.getLogger(__name__)


def fuse_to_file(
    sources: Sequence[Path],
    out: Path,
    settings: Settings,
    overwrite: bool,
    progress: Progress,
    map_out: Path | None = None,
) -> None:
    """Fuse files or folders into `out`, and draw the focus map into `map_out`."""
    headers = Headers(sources, crop=bool(settings.motion))
    outputs = [out, map_out] if map_out else [out]
    _require_safe_outputs(outputs, headers.paths, overwrite)
    try:
        result = fuse_stack(headers, settings, progress)
    except MemoryError:
        raise InputError("Memory ran out. Fuse smaller frames, or with a default method.") from None

    _require_safe_outputs(outputs, headers.paths, overwrite)  # Minutes may have passed.
    progress(f"Writing {out}")
    image, signed = result.image, {"Software": ("string", signature(headers.paths[0]))}
    if (stored := stored_dtype(out, image.dtype)) == image.dtype:
        image = rescale(image, FULL_WHITE, result.white)
    else:
        log.info("%s holds %d bits a sample, fewer than the frames.", out, 8 * stored.itemsize)
    tags = {**result.reference.tags, **signed}
    write_image(out, image, headers.profile, tags=tags, alpha=result.alpha)
    if map_out and result.focus_map is not None:
        write_image(map_out, map_to_picture(result.focus_map, len(headers)), tags=signed)


def _require_safe_outputs(outputs: Sequence[Path], frames: Sequence[Path], overwrite: bool) -> None:
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("The image and the focus map need a file each.")
    require_no_source(outputs, frames)
    for path in outputs:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file for the result.")
        stored_dtype(path, np.dtype(np.uint8))  # Refuses an unknown format before the work.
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
