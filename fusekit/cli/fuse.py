"""``fusekit fuse``."""

import atexit
import gc
import logging
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import get_args

import click

from fusekit.cli.shared_options import white_option
from fusekit.fusion.batch import fuse_batch
from fusekit.fusion.corrections.tracking import Motion
from fusekit.fusion.finding_stacks import stacks_in
from fusekit.fusion.fuse import Settings
from fusekit.fusion.loading import Progress
from fusekit.fusion.saving import fuse_to_file
from fusekit.image.io.headers import Depth
from fusekit.plugin_host.methods import make_fuser
from fusekit.throttle import Throttle
from fusekit.typing import Device

_PATH = click.Path(path_type=Path)
_SECONDS_BETWEEN_LINES = 5

log = logging.getLogger(__name__)


@click.command()
@click.argument("sources", nargs=-1, required=True, type=_PATH, metavar="FILE...|FOLDER")
@click.option("-o", "--out", required=True, type=_PATH, help="A TIFF, PNG or JPEG file.")
@click.option(
    "--method",
    metavar="NAME[:KEY=VALUE,...]",
    help="An installed method, or FILE.py:NAME for your own.  [default: the best for the task]",
)
@click.option("--task", metavar="NAME", help="[default: told from the frames]")
@click.option(
    "--align/--no-align",
    default=None,
    help="Align and crop, or never align.  [default: align what moved, and keep the size]",
)
@click.option(
    "--motion", type=click.Choice(get_args(Motion)), help="Align by this model, and crop."
)
@click.option(
    "--deghost/--no-deghost",
    default=None,
    help="Keep a subject that moves in a bracket single.  [default: if something moved]",
)
@click.option(
    "--reference",
    type=_PATH,
    metavar="FILE",
    help="The source that the others are made to agree with.  [default: the middle one]",
)
@click.option(
    "--balance/--no-balance", default=None, help="Even out flicker.  [default: in a focus stack]"
)
@click.option(
    "--retouch/--no-retouch",
    default=None,
    help="Remove stuck pixels and dust.  [default: in a focus stack]",
)
@click.option("--save-frames", type=_PATH, metavar="DIR", help="Also save the corrected frames.")
@white_option
@click.option("--batch", is_flag=True, help="Fuse each stack in FOLDER. OUT is then a folder.")
@click.option(
    "--every", type=click.IntRange(2), metavar="N", help="A batch's stacks have N frames."
)
@click.option("--one-stack", is_flag=True, help="Fuse the frames even if they look unrelated.")
@click.option(
    "--depth", type=click.Choice([8, 16]), help="The result's bits.  [default: the sources']"
)
@click.option(
    "--format",
    "suffix",
    type=click.Choice(["tif", "png", "jpg"]),
    help="Of a batch's results.  [default: tif]",
)
@click.option("--save-map", type=_PATH, help="Also save which source is sharp where.")
@click.option("--device", type=click.Choice(get_args(Device)), help="For the learned methods.")
@click.option("--overwrite", is_flag=True, help="Replace an existing result. Never a source.")
def fuse(
    sources: tuple[Path, ...],
    out: Path,
    method: str | None,
    task: str | None,
    align: bool | None,
    motion: Motion | None,
    deghost: bool | None,
    balance: bool | None,
    retouch: bool | None,
    reference: Path | None,
    save_frames: Path | None,
    white: int | None,
    batch: bool,
    every: int | None,
    one_stack: bool,
    depth: Depth | None,
    suffix: str | None,
    save_map: Path | None,
    device: Device | None,
    overwrite: bool,
) -> None:
    """Fuse an exposure bracket or a focus stack, or a folder of them."""
    if batch and (len(sources) > 1 or save_map):
        raise click.UsageError("--batch takes one folder, and saves no focus maps.")
    if suffix and not batch:
        raise click.UsageError("--format goes with --batch. The name of OUT gives one file's.")
    if every and not batch:
        raise click.UsageError("--every goes with --batch.")
    if motion and align is False:
        raise click.UsageError("--motion aligns the frames, and --no-align forbids it.")
    if batch and (reference or save_frames):
        raise click.UsageError("--reference and --save-frames are for one stack, not for --batch.")
    # Sweeping while numba loads, or as Python exits, adds a tenth of a second each time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    settings = Settings(
        fuser=make_fuser(method) if method else None,
        task=task,
        align=motion or align,
        deghost=deghost,
        balance=balance,
        retouch=retouch,
        reference=reference,
        frames_folder=save_frames,
        overwrite_frames=overwrite,
        white=white,
        one_stack=one_stack,
        device=device,
        needs_map=save_map is not None,
    )
    with _cleaning_up_when_killed():
        if batch:
            stacks = stacks_in(sources[0], out, suffix or "tif", every)
            fuse_batch(stacks, settings, overwrite, _progress(), depth)
        else:
            fuse_to_file(sources, out, settings, overwrite, _progress(), save_map, depth=depth)


def _progress() -> Progress:
    """Return a function that says what is being done, once that has taken a while."""
    throttle = Throttle(_SECONDS_BETWEEN_LINES)

    def report(activity: str) -> None:
        if throttle.is_due():
            log.info("%s...", activity)

    return report


@contextmanager
def _cleaning_up_when_killed() -> Iterator[None]:
    """Treat ``kill`` and a closed terminal as Ctrl-C, so that a half-written draft is removed."""
    kinds = [kind for kind in signal.Signals if kind.name in ("SIGTERM", "SIGHUP")]
    with ExitStack() as restore:
        for kind in kinds:
            if signal.getsignal(kind) != signal.SIG_IGN:  # As under nohup.
                restore.callback(
                    signal.signal, kind, signal.signal(kind, signal.default_int_handler)
                )
        yield
