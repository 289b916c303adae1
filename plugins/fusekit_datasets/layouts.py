"""Read a folder: its names propose scenes, and thumbnails choose among the proposals."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from fusekit_datasets import columns, names, splits
from fusekit_datasets.readings import BY_SCENE, Group, Reading, unclear
from fusekit_datasets.tree import Folder
from fusekit_datasets.views import Views

_INPUT_FOLDER = re.compile(r"(?i)inputs?|sources?|source image sequences")
_TRUTH_FOLDER = re.compile(rf"(?i){names.TRUTH}|labels?|fusion")
_MAP_FOLDER = re.compile(rf"(?i){names.FOCUS_MAP}")
_RESULT_FOLDER = re.compile(rf"(?i)(?:{names.RESULT})(?:[ _-]images)?")
_TRUTH_FILE = re.compile(rf"(?i)(?:(.+?)[ _-])??(?:{names.TRUTH})")
_MAP_FILE = re.compile(rf"(?i)(?:(.+?)[ _-])??(?:{names.FOCUS_MAP}|label)")
_LETTERED = re.compile(r"(?i)(.+)[ _-]([a-z])")


def read_folder(folder: Folder, views: Views, has_siblings: bool = False) -> Reading:
    """Return the scenes in and below a folder. One that had no rival is not yet confirmed."""
    kinds = (_TRUTH_FOLDER, _MAP_FOLDER, _RESULT_FOLDER)
    others = [each for each in folder.children if not any(k.fullmatch(each.name) for k in kinds)]
    if inputs := next((each for each in others if _INPUT_FOLDER.fullmatch(each.name)), None):
        reading = read_folder(inputs, views)  # A clone keeps results beside its inputs.
        if [group.name for group in reading.groups] == [inputs.name]:
            reading.groups[0].name = folder.name
        reading.ignored += [each.path for each in others if each is not inputs]
    else:
        reading = _across_or_below(folder, others, views, has_siblings)
    if len(others) < len(folder.children):
        for child in sorted(set(folder.children).difference(others), key=lambda each: each.name):
            _add_references(reading, child, views)
    return reading


def _across_or_below(
    folder: Folder, children: Sequence[Folder], views: Views, has_siblings: bool
) -> Reading:
    across = columns.across(children)
    if across is None or (not across.is_stated and views.refutes(across)):
        return _below(folder, children, views, has_siblings)
    rival = Reading() if across.is_stated else _below(folder, children, views, has_siblings)
    chosen = views.choose(folder.path, [each for each in (across, rival) if each.groups])
    if chosen is not across:
        return rival
    marks = {mark for group in across.groups for mark in group.files}
    rest = [child for child in children if child.name not in marks]
    if across.is_stated or not rest:
        across.ignored += [*folder.images, *(child.path for child in rest)]
    else:  # Further sets may lie beside these source folders.
        for child in rest:
            across.add(_prefixed(read_folder(child, views, has_siblings=True), child))
        across.ignored += folder.images
    return across


def _below(folder: Folder, children: Sequence[Folder], views: Views, has_siblings: bool) -> Reading:
    """Gather the scenes of a folder's own files and of its subfolders."""
    found = {child: read_folder(child, views, len(children) > 1) for child in children}
    sets = sum(bool(inner.groups) for inner in found.values())
    reading = _own_files(folder, views, has_siblings, beside_scenes=sets > 0)
    is_alone = sets == 1 and not reading.groups
    for child, inner in found.items():
        reading.add(inner if is_alone else _prefixed(inner, child))
    return reading


def _prefixed(reading: Reading, folder: Folder) -> Reading:
    if [group.name for group in reading.groups] != [folder.name]:
        for group in reading.groups:
            group.name = f"{folder.name}-{group.name}"
    return reading


def _add_references(reading: Reading, folder: Folder, views: Views) -> None:
    """Take a folder that is named for truths, maps or results."""
    files = columns.files_of_scenes(folder, [group.name for group in reading.groups])
    is_truth, is_map = (kind.fullmatch(folder.name) for kind in (_TRUTH_FOLDER, _MAP_FOLDER))
    if files and (is_truth or is_map):
        _require_distinct(folder.path, folder.images)
        for group in reading.groups:
            if is_truth:
                group.truth = files.get(group.name, group.truth)
            else:
                group.focus_map = files.get(group.name, group.focus_map)
        used = set(map(id, files.values()))
        reading.ignored += [file for file in folder.images if id(file) not in used]
        return
    if (is_truth or is_map) and len(folder.images) > 1:  # It may be a scene, as MEFB's Mask is.
        scene = _stack(folder, _lettered(folder, folder.images) or folder.images)
        if views.is_one_view(scene.groups[0]):
            reading.add(scene)
            return
    reading.ignored.append(folder.path)


def _own_files(folder: Folder, views: Views, has_siblings: bool, beside_scenes: bool) -> Reading:
    truths = _references(folder.images, _TRUTH_FILE)
    maps = {file.stem: file for file in folder.labelme} | _references(folder.images, _MAP_FILE)
    references = set(map(id, [*truths.values(), *maps.values()]))
    if not (files := [file for file in folder.images if id(file) not in references]):
        return Reading()
    reading = _divide(folder, files, views, has_siblings, beside_scenes)
    if [group.layout for group in reading.groups] == [BY_SCENE]:
        reading.groups[0].truth = next(iter(truths.values()), None)
        reading.groups[0].focus_map = next(iter(maps.values()), None)
    elif truths or maps:
        for kind, found in (("truth", truths), ("focus_map", maps)):
            reading.ignored += _attach(reading.groups, kind, found)
    return reading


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
    lettered = _lettered(folder, files)
    if has_siblings and lettered and lettered[0].stem[:-2].casefold() == folder.name.casefold():
        return _stack(folder, lettered, among=files)
    whole = _stack(folder, files)
    proposals = splits.by_words(files)
    if not proposals and has_siblings and not lettered and whole.groups[0].roles.are_sources:
        return Reading(ignored=files) if beside_scenes else whole  # Spares each scene a test.
    if proposals or len(files) > 3:
        chosen = views.choose(folder.path, [*proposals, whole])
        chosen = chosen or views.choose(folder.path, splits.by_letters(files))
        if chosen and chosen is not whole:
            return chosen
    if lettered:
        return _stack(folder, lettered, among=files)
    return Reading(ignored=files) if beside_scenes else whole


def _stack(folder: Folder, files: Sequence[Path], among: Sequence[Path] = ()) -> Reading:
    _require_distinct(folder.path, files)
    group = Group(folder.name, {file.stem: file for file in files}, BY_SCENE)
    return Reading([group], ignored=[file for file in among if file.stem not in group.files])


def _lettered(folder: Folder, files: Sequence[Path]) -> list[Path]:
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
    return {match[1] or "": file for file in files if (match := kind.fullmatch(file.stem))}


def _require_distinct(folder: Path, files: Sequence[Path]) -> None:
    stems = [file.stem.casefold() for file in files]
    counts = Counter(stems)
    if twins := [file for file, stem in zip(files, stems, strict=True) if counts[stem] > 1]:
        raise unclear(folder, "some seem to be one picture in two formats", twins)
