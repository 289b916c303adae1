"""``fusekit fuse``."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import click
import numpy as np

from fusekit.api import choose_fuser
from fusekit.errors import InputError
from fusekit.fuser import TASKS, Device, FocusMapFuser, Task
from fusekit.image.focus_maps import map_to_picture
from fusekit.image.reading import images_in
from fusekit.image.sources import load_sources
from fusekit.image.writing import stored_dtype, write_image
from fusekit.methods import in_setting
from fusekit.pipeline import apply_fuser

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument(
    "sources", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="FILE...|FOLDER"
)
@click.option("-o", "--out", required=True, type=_FILE, help="A PNG, TIFF, JPEG or BMP file.")
@click.option("--method", metavar="NAME[:KEY=VALUE,...]", help="[default: the best for the task]")
@click.option("--task", type=click.Choice(TASKS), help="[default: told from the brightness]")
@click.option("--save-map", type=_FILE, help="Also save which source is sharp where.")
@click.option("--device", type=click.Choice(get_args(Device)), help="For the learned methods.")
@click.option("--overwrite", is_flag=True, help="Replace an existing result. Never a source.")
def fuse(
    sources: tuple[Path, ...],
    out: Path,
    method: str | None,
    task: Task | None,
    save_map: Path | None,
    device: Device | None,
    overwrite: bool,
) -> None:
    """Fuse one exposure bracket or focus stack, whose frames are aligned."""
    outputs = [out, save_map] if save_map else [out]
    files = [file for path in sources for file in (images_in(path) if path.is_dir() else [path])]
    _require_safe_outputs(outputs, files, overwrite)
    loaded = load_sources(sources)
    fuser = in_setting(choose_fuser(loaded.images, method, task), task=None, device=device)
    if save_map and not isinstance(fuser, FocusMapFuser):
        raise InputError(f"{fuser.name} makes no focus map. Try --method gfdf.")

    image, focus_map = apply_fuser(fuser, loaded.images)
    keeps_scale = stored_dtype(out, image.dtype) == image.dtype
    write_image(out, loaded.to_file_scale(image) if keeps_scale else image, loaded.profile)
    if save_map and focus_map is not None:
        write_image(save_map, map_to_picture(focus_map, len(loaded.images)))


def _require_safe_outputs(
    outputs: Sequence[Path], sources: Sequence[Path], overwrite: bool
) -> None:
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("The image and the focus map need a file each.")
    for path in outputs:
        stored_dtype(path, np.dtype(np.uint8))  # Refuses an unknown format before the work.
        if path.exists() and any(file.exists() and file.samefile(path) for file in sources):
            raise InputError(f"{path} is one of the sources. Write the result elsewhere.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Pass --overwrite to replace it.")
