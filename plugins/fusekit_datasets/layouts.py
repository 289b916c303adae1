"""Read a folder: its names propose scenes, and thumbnails choose among the proposals."""

import re
from collections.abc import Sequence
from pathlib import Path

from fusekit_datasets import columns, names
from fusekit_datasets.bands import without_other_sizes
from fusekit_datasets.flat import as_stack, lettered_sources, read_files, require_distinct
from fusekit_datasets.readings import BY_SCENE, Group, Reading
from fusekit_datasets.tree import Folder
from fusekit_datasets.views import Views

_INPUT_FOLDER = re.compile(r"(?i)inputs?|sources?|source image sequences")
_TRUTH_FOLDER = re.compile(rf"(?i){names.TRUTH}|labels?|fusion")
_MAP_FOLDER = re.compile(rf"(?i){names.FOCUS_MAP}")
_RESULT_FOLDER = re.compile(rf"(?i)(?:{names.RESULT})(?:[ _-]images)?")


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
    across = columns.across(without_other_sizes(children))
    if across is None or (not across.is_stated and views.refutes(across)):
        return _below(folder, children, views, has_siblings)
    rival = Reading() if across.is_stated else _below(folder, children, views, has_siblings)
    chosen = views.choose(folder.path, [each for each in (across, rival) if each.groups])
    if chosen is not across:
        return rival
    marks = {mark for group in across.groups for mark in group.files}
    rest = [child for child in children if child.name not in marks]
    across.ignored += folder.images
    scenes = {group.name: group for group in across.groups} if rest else {}
    for child in rest:  # It may be a further set, or hold results for these scenes.
        inner = Reading() if across.is_stated else read_folder(child, views, has_siblings=True)
        files = {g.name: next(iter(g.files.values())) for g in inner.groups if g.name in scenes}
        if not inner.groups or (files and _shows_them(files, scenes, views)):
            across.ignored.append(child.path)
        else:
            across.add(_prefixed(inner, child))
    return across


def _below(folder: Folder, children: Sequence[Folder], views: Views, has_siblings: bool) -> Reading:
    """Gather the scenes of a folder's own files and of its subfolders."""
    found = {child: read_folder(child, views, len(children) > 1) for child in children}
    has_sets = any(inner.groups for inner in found.values())
    reading = read_files(folder, views, has_siblings, beside_scenes=has_sets)
    for child in _pictures_of_scenes(found, reading, views):
        found[child] = Reading(ignored=[child.path])
    sets = sum(bool(inner.groups) for inner in found.values())
    is_alone = sets == 1 and not reading.groups
    for child, inner in found.items():
        reading.add(inner if is_alone else _prefixed(inner, child))
    return reading


def _pictures_of_scenes(found: dict[Folder, Reading], own: Reading, views: Views) -> list[Folder]:
    """Find folders, of any name, that hold a picture of each of the scenes beside them."""
    groups = [group for reading in (own, *found.values()) for group in reading.groups]
    are_one_view = {}
    for child, inner in found.items():
        if len(inner.groups) != 1 or 2 * len(child.images) < len(groups):
            continue
        scenes = {group.name: group for group in groups if group is not inner.groups[0]}
        files = columns.files_of_scenes(child, list(scenes))
        if 2 * len(files) > len(child.images) and _shows_them(files, scenes, views):
            are_one_view[child] = views.is_one_view(inner.groups[0])
    # Numbered frames in numbered folders match the scenes' names by chance, in every folder.
    return [child for child, is_one in are_one_view.items() if not is_one or len(are_one_view) == 1]


def _shows_them(files: dict[str, Path], scenes: dict[str, Group], views: Views) -> bool:
    """Tell whether files show the views of the scenes that they are named after."""
    pairs = [
        Group(name, {"1": next(iter(scenes[name].files.values())), "2": file}, BY_SCENE)
        for name, file in files.items()
    ]
    return not views.refutes(Reading(pairs))


def _prefixed(reading: Reading, folder: Folder) -> Reading:
    if [group.name for group in reading.groups] != [folder.name]:
        for group in reading.groups:
            group.name = f"{folder.name}-{group.name}"
    return reading


def _add_references(reading: Reading, folder: Folder, views: Views) -> None:
    """Take a folder that is named for truths, maps or results."""
    files = columns.files_of_scenes(folder, [group.name for group in reading.groups])
    is_truth, is_map = (kind.fullmatch(folder.name) for kind in (_TRUTH_FOLDER, _MAP_FOLDER))
    # An infrared set has no ideal picture: its labels and masks are for detection.
    is_infrared = any(group.roles.are_bands for group in reading.groups)
    if files and is_infrared and not re.fullmatch(names.TRUTH, folder.name.casefold()):
        reading.ignored.append(folder.path)
        return
    if files and (is_truth or is_map):
        require_distinct(folder.path, folder.images)
        for group in reading.groups:
            if is_truth:
                group.truth = files.get(group.name, group.truth)
            else:
                group.focus_map = files.get(group.name, group.focus_map)
        used = set(map(id, files.values()))
        reading.ignored += [file for file in folder.images if id(file) not in used]
        return
    if (is_truth or is_map) and len(folder.images) > 1:  # It may be a scene, as MEFB's Mask is.
        scene = as_stack(folder, lettered_sources(folder, folder.images) or folder.images)
        if views.is_one_view(scene.groups[0]):
            reading.add(scene)
            return
    reading.ignored.append(folder.path)
