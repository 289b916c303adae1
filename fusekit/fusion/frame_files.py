"""Save the frames as the method gets them, for retouching."""

import logging
from collections.abc import Sequence
from pathlib import Path

from fusekit.errors import InputError
from fusekit.fusion.loading import SourceStack
from fusekit.image.io.headers import Headers
from fusekit.image.io.levels import FULL_WHITE, rescale
from fusekit.image.io.writing import write_image

log = logging.getLogger(__name__)


def frame_paths(headers: Headers, folder: Path, overwrite: bool) -> list[Path]:
    """Name a TIFF file for each frame, after its place and its source, or say why it may not be."""
    if any(each.exists() and not each.is_dir() for each in (folder, *folder.parents)):
        raise InputError(f"{folder} cannot be a folder. Name a folder for the frames.")
    digits = len(str(len(headers)))
    paths = [
        folder / f"{number:0{digits}}-{page.path.stem if page.path else 'frame'}.tif"
        for number, page in enumerate(headers.pages, start=1)
    ]
    for path in filter(Path.exists, paths):
        if any(map(path.samefile, headers.paths)):
            raise InputError(f"{path} is one of the sources. Save the frames elsewhere.")
        if not overwrite:
            raise InputError(f"{path} exists. Pass --overwrite to replace it.")
    if any(path.parent.resolve() == folder.resolve() for path in headers.paths):
        raise InputError(
            f"{folder} holds sources, and the saved frames would be taken for more of them. "
            "Save the frames elsewhere."
        )
    return paths


def save_frames(stack: SourceStack, paths: Sequence[Path]) -> None:
    for path, raster in zip(paths, stack.read(range(len(paths)), "Saving"), strict=True):
        write_image(path, rescale(raster.pixels, FULL_WHITE, stack.white), stack.headers.profile)
    log.info("Saved %d frames in %s.", len(paths), paths[0].parent)
