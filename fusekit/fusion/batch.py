"""Fuse many stacks, and keep the results of an earlier command that was stopped."""

import hashlib
import logging
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from fusekit.errors import FusekitError, InputError
from fusekit.files import sha256_of
from fusekit.fusion.finding_stacks import BatchStack
from fusekit.fusion.fuse import Settings
from fusekit.fusion.loading import Progress
from fusekit.fusion.saving import fuse_to_file
from fusekit.image.io.headers import Depth
from fusekit.image.reading import read_pages
from fusekit.plugin_host.method_files import FromFile
from fusekit.plugin_host.private_copies import DISTRIBUTION

log = logging.getLogger(__name__)


def fuse_batch(
    stacks: Sequence[tuple[BatchStack, Path]],
    settings: Settings,
    overwrite: bool,
    progress: Progress,
    depth: Depth | None = None,
) -> None:
    """List the stacks, and fuse each. One that fails is reported, and the others go on."""
    for stack, out in stacks:
        log.info("%s: %s", out.name, stack)
    failures = []
    for number, (stack, out) in enumerate(stacks, start=1):
        log.info("[%d/%d] %s", number, len(stacks), stack.name)
        try:
            if stack.problem:
                raise InputError(stack.problem)
            stamp = _stamp(stack.files, settings, depth)
            if not overwrite and _has_stamp(out, stamp):
                log.info("Keeping %s, which has the same sources and settings.", out)
            else:
                fuse_to_file(
                    stack.files, out, settings, overwrite, progress, depth=depth, stamp=stamp
                )
        except (FusekitError, OSError) as error:
            log.error("%s", error)
            failures.append(stack.name)
    if failures:
        raise FusekitError(f"{len(failures)} of {len(stacks)} stacks failed: {', '.join(failures)}")


def _stamp(files: Sequence[Path], settings: Settings, depth: Depth | None) -> str:
    """Digest all that decides a result. It goes into the file, so that no kill can part them."""
    fuser = settings.fuser
    named = [
        value for value in (fuser.options.values() if fuser else ()) if isinstance(value, Path)
    ]
    contents = [sha256_of(file) for file in (*files, *named) if file.is_file()]
    code = fuser.script_and_name[0].key if isinstance(fuser, FromFile) else version(DISTRIBUTION)
    return hashlib.sha256(repr((contents, settings, depth, code)).encode()).hexdigest()[:16]


def _has_stamp(path: Path, stamp: str) -> bool:
    try:
        return read_pages(path)[0].software.endswith(stamp)
    except InputError:  # It is absent, or not ours.
        return False
