"""Read the files that lie in one folder: as one stack, or as several scenes."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from fusekit.image.reading import read_pages
from fusekit_datasets import names, splits
from fusekit_datasets.readings import BY_SCENE, Group, Reading, unclear
from fusekit_datasets.tree import Folder
from fusekit_datasets.views import Views

_TRUTH_FILE = re.compile(rf"(?i)(?:(.+?)[ _-])??(?:{names.TRUTH})|(?:{names.TRUTH})[ _-](.+)")
_MAP_FILE = re.compile(rf"(?i)(?:(.+?)[ _-])??(?:{names.FOCUS_MAP}|label)")
_LETTERED = re.compile(r"(?i)(.+)[ _-]([a-z])")


def read_files(folder: Folder, views: Views, has_siblings: bool, beside_scenes: bool) -> Reading:
    truths = _references(folder.images, _TRUTH_FILE)
    maps = {file.stem: file for file in folder.labelme} | _references(folder.images, _MAP_FILE)
    references = set(map(id, [*truths.values(), *maps.values()]))
    if not (files := [file for file in folder.images if id(file) not in references]):
        return Reading()
    if len(files) == 1 and _is_one_picture(files[0]):
        return Reading(ignored=list(folder.images))
    reading = _divide(folder, files, views, has_siblings, beside_scenes)
    if [group.layout for group in reading.groups] == [BY_SCENE]:
        reading.groups[0].truth = next(iter(truths.values()), None)
        reading.groups[0].focus_map = next(iter(maps.values()), None)
    elif truths or maps:
        for kind, found in (("truth", truths), ("focus_map", maps)):
            reading.ignored += _attach(reading.groups, kind, found)
    return reading


def _is_one_picture(file: Path) -> bool:
    """Tell a lone picture from a stack in one file, and from a damaged file, which must fail."""
    try:
        return len(read_pages(file)) == 1
    except Exception:  # Codecs raise anything.
        return False


def _attach(groups: Sequence[Group], kind: str, files: dict[str, Path]) -> list[Path]:
    """Give each file to the scene of its name, and return those that have none."""
    exact = {group.name.casefold(): group for group in groups}
    missed = {scene: file for scene, file in files.items() if scene.casefold() not in exact}
    near = {names.loose(group.name): group for group in groups} if missed else {}
    unused = []
    for scene, file in files.items():
        if group := exact.get(scene.casefold()) or near.get(names.loose(scene)):
            setattr(group, kind, file)
        else:
            unused.append(file)
    return unused


def _divide(
    folder: Folder, files: list[Path], views: Views, has_siblings: bool, beside_scenes: bool
) -> Reading:
    lettered = lettered_sources(folder, files)
    if has_siblings and lettered and lettered[0].stem[:-2].casefold() == folder.name.casefold():
        return as_stack(folder, lettered, among=files)
    whole = as_stack(folder, files)
    proposals = splits.by_words(files)
    if not proposals and has_siblings and not lettered and whole.groups[0].roles.are_sources:
        return Reading(ignored=files) if beside_scenes else whole  # Spares each scene a test.
    if proposals or len(files) > 3:
        chosen = views.choose(folder.path, [*proposals, whole])
        chosen = chosen or views.choose(folder.path, splits.by_letters(files))
        if chosen and chosen is not whole:
            return chosen
    if lettered:
        return as_stack(folder, lettered, among=files)
    return Reading(ignored=files) if beside_scenes else whole


def as_stack(folder: Folder, files: Sequence[Path], among: Sequence[Path] = ()) -> Reading:
    require_distinct(folder.path, files)
    group = Group(folder.name, {file.stem: file for file in files}, BY_SCENE)
    return Reading([group], ignored=[file for file in among if file.stem not in group.files])


def lettered_sources(folder: Folder, files: Sequence[Path]) -> list[Path]:
    """Pick ``house_A`` and ``house_B`` from among other pictures, as MEFB's folders need."""
    groups: dict[str, list[Path]] = {}
    for file in files:
        if match := _LETTERED.fullmatch(file.stem):
            groups.setdefault(match[1].casefold(), []).append(file)
    pairs = {
        name: group
        for name, group in groups.items()
        if {"a", "b"} <= {file.stem[-1].lower() for file in group}
    }
    return pairs.get(folder.name.casefold()) or (
        next(iter(pairs.values())) if len(pairs) == 1 else []
    )


def _references(files: Sequence[Path], kind: re.Pattern[str]) -> dict[str, Path]:
    """Return ``house_GT.png`` under "house", and ``GT.png`` under no name."""
    matches = ((kind.fullmatch(file.stem), file) for file in files)
    return {"".join(match.groups("")): file for match, file in matches if match}


def require_distinct(folder: Path, files: Sequence[Path]) -> None:
    stems = [file.stem.casefold() for file in files]
    counts = Counter(stems)
    if twins := [file for file, stem in zip(files, stems, strict=True) if counts[stem] > 1]:
        raise unclear(folder, "some seem to be one picture in two formats", twins)
