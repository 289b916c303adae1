"""Find the stacks in and below a folder, for ``fusekit fuse --batch``."""

import logging
import mimetypes
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from fusekit.errors import InputError
from fusekit.files import natural_order
from fusekit.fusion.grouping import changes_of_view, split_card
from fusekit.fusion.saving import require_no_source
from fusekit.image.io.pages import Page, Shot
from fusekit.image.io.signature import is_signature
from fusekit.image.reading import images_in, is_image_name, read_pages
from fusekit.image.views import Thumbnail, read_thumbnail, shows_one_view
from fusekit.spans import spans

log = logging.getLogger(__name__)


class BatchStack(NamedTuple):
    """The files of one stack, the name of its result, and why it cannot be fused, if so."""

    name: str
    files: Sequence[Path]
    problem: str = ""

    def __str__(self) -> str:
        first, last = self.files[0], self.files[-1]
        return str(first) if first == last else f"{first} to {last.name}, {len(self.files)} files"


def stacks_in(
    folder: Path, results: Path, suffix: str, every: int | None = None
) -> list[tuple[BatchStack, Path]]:
    """Pair each stack with its result, and name every picture that is in none."""
    if not folder.is_dir() or results.is_file():
        raise InputError(f"A batch goes from a folder to a folder, not from {folder} to {results}.")
    stacks = [
        stack
        for inner in _folders(folder, {results.resolve()})
        for stack in _stacks_of(inner, inner.relative_to(folder).parts, every)
    ]
    if not stacks:
        raise InputError(
            f"{folder} holds no stacks. If its pictures come in sets of N, pass --every N."
        )
    twin, count = Counter(stack.name.casefold() for stack in stacks).most_common(1)[0]
    if count > 1:
        raise InputError(f"Two stacks in {folder} are named {twin}, and would share one result.")
    stacks.sort(key=lambda stack: natural_order(stack.name))
    outputs = [results / f"{stack.name}.{suffix}" for stack in stacks]
    require_no_source(outputs, [file for stack in stacks for file in stack.files])
    return list(zip(stacks, outputs, strict=True))


def _folders(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Walk a tree, and enter no folder twice, however links lead to it."""
    seen.add(folder.resolve())
    yield folder
    for child in sorted(folder.iterdir(), key=Path.is_symlink):
        if child.is_dir() and not child.name.startswith(".") and child.resolve() not in seen:
            yield from _folders(child, seen)


def _stacks_of(folder: Path, place: Sequence[str], every: int | None) -> Iterator[BatchStack]:
    _name_unknown_pictures(folder)
    frames: dict[Path, Page | None] = {}
    for file in images_in(folder):
        page, count = _first_page(file)
        if page and is_signature(page.software):
            log.info("Leaving out %s, which is an earlier result.", file)
        elif count > 1:
            yield BatchStack("-".join([*place, file.stem]), [file])
        else:
            frames[file] = page
    if not (files := list(frames)):
        return
    if problem := _problem(files, every):
        yield BatchStack("-".join(place) or folder.resolve().name, files, problem)
        return
    is_one_stack = place and len(files) > 1 and not every and _looks_like_one_stack(files)
    groups = [files] if is_one_stack else _groups(frames, every)
    for group in groups:
        if len(group) == 1 and frames[group[0]]:  # A damaged file fails, by its name.
            log.warning("Leaving out %s, which belongs to no stack.", group[0])
        else:
            is_whole_folder = place and len(group) == len(files)
            yield BatchStack("-".join(place if is_whole_folder else [*place, group[0].stem]), group)


def _problem(files: Sequence[Path], every: int | None) -> str:
    stem, count = Counter(file.stem for file in files).most_common(1)[0]
    if count > 1:
        return f"{files[0].parent} holds {stem} in two formats. Move one kind elsewhere."
    if every and len(files) % every:
        return f"{files[0].parent} holds {len(files)} pictures, which is no multiple of {every}."
    return ""


def _name_unknown_pictures(folder: Path) -> None:
    for file in sorted(folder.glob("[!.]*")):
        kind, _ = mimetypes.guess_type(file.name)
        if (kind or "").startswith("image/") and not is_image_name(file) and file.is_file():
            log.warning("Leaving out %s, whose format is not read.", file)


def _first_page(file: Path) -> tuple[Page | None, int]:
    try:
        pages = read_pages(file)
    except InputError:
        return None, 1  # Fusing it will report the damage.
    return pages[0], len(pages)


def _looks_like_one_stack(files: Sequence[Path]) -> bool:
    """Take a subfolder at its word, unless its first, middle and last pictures disagree."""
    sample = dict.fromkeys([files[0], files[len(files) // 2], files[-1]])
    return all(
        shows_one_view(*pair) for pair in pairwise(filter(None, map(read_thumbnail, sample)))
    )


def _groups(frames: dict[Path, Page | None], every: int | None) -> Iterator[list[Path]]:
    """Group the pictures of one folder, in the order in which they were taken."""
    shots = {file: page.shot if page else Shot() for file, page in frames.items()}
    files = list(frames)
    if all(shot.time for shot in shots.values()):  # The numbers in names start again at 9999.
        files.sort(key=lambda file: shots[file].time or 0)
    if every:
        yield from (files[span] for span in spans(len(files), every))
        return
    brightnesses: list[float | None] = [None] * len(files)

    def thumbnail(index: int) -> Thumbnail | None:
        if found := read_thumbnail(files[index]):
            brightnesses[index] = float(found.gray.mean())
        return found

    changes = changes_of_view(len(files), thumbnail)
    for group in split_card([shots[file] for file in files], brightnesses, changes):
        yield files[group.start : group.stop]
