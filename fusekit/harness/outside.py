"""Match the images that another program made to scenes, by their names. Nothing is guessed."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

from fusekit.errors import InputError
from fusekit.files import safe_name
from fusekit.image.reading import images_in
from fusekit.results.records import abridged

Words: TypeAlias = tuple[str, ...]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OutsideResults:
    """A folder of fused images. Each scene has either a file or a problem."""

    folder: Path
    files: Mapping[str, Path]
    problems: Mapping[str, str]
    missing: frozenset[str]
    """The scenes whose problem is that no file is named after them."""

    def without(self, scene: str, problem: str) -> "OutsideResults":
        files = {name: file for name, file in self.files.items() if name != scene}
        return replace(self, files=files, problems={**self.problems, scene: problem})


class _Reading(NamedTuple):
    """One way to read a file's name: a scene, and the words before and after it."""

    scene: str
    before: Words
    after: Words

    @property
    def frame(self) -> tuple[Words, Words]:
        return self.before, self.after


def folder_for(dataset: str, folder: Path) -> Path | None:
    """Find the subfolder that is named after a data set."""
    children = (child for child in sorted(folder.glob("[!.]*")) if child.is_dir())
    return next((child for child in children if _words(child.name) == _words(dataset)), None)


def match_results(method: str, folder: Path, scenes: Sequence[str]) -> OutsideResults:
    if not folder.is_dir():
        raise InputError(f"The results of {method} should be in {folder}, which is not a folder.")
    names = _names_of_images(folder)
    readings = _read_all(names, scenes, method)
    candidates = defaultdict(list)
    for file, ways in readings.items():
        for way in ways:
            candidates[way.scene].append(file)
    if not candidates:
        raise InputError(
            f"No image in {folder} is named after a scene. "
            f"The scenes are {abridged(list(scenes))}; "
            f"it holds {abridged([file.name for file in names]) or 'no images'}."
        )
    _refuse_counting_from_zero(names, readings, folder)

    files, problems = {}, {}
    for scene in scenes:
        found = candidates.get(scene, [])
        listing = abridged([file.relative_to(folder).as_posix() for file in found])
        if not found:
            problems[scene] = (
                f"Missing: no image in {folder} is named after the scene. "
                "--common scores every method on the scenes that all have."
            )
        elif len(found) > 1:
            problems[scene] = f"Ambiguous: it could be any of {listing} in {folder}."
        elif len(readings[found[0]]) > 1:
            problems[scene] = f"Ambiguous: {listing} in {folder} could be another scene's."
        else:
            files[scene] = found[0]
    if unused := [file.name for file in names if file not in readings]:
        log.info("Not used for %s: %s.", method, abridged(unused))
    return OutsideResults(folder, files, problems, frozenset(scenes).difference(candidates))


def _names_of_images(folder: Path) -> dict[Path, str]:
    """Take a folder's own images or, if it has none, those of its subfolders."""
    if images := images_in(folder):
        return {file: file.stem for file in images}
    children = (child for child in sorted(folder.glob("[!.]*")) if child.is_dir())
    return {
        file: file.stem if _words(child.name) in _runs(file.stem) else f"{child.name} {file.stem}"
        for child in children
        for file in images_in(child)
    }


def _read_all(
    names: Mapping[Path, str], scenes: Sequence[str], method: str
) -> dict[Path, list[_Reading]]:
    """Return the best readings of each file that has any."""
    spellings = {spelling: scene for scene in scenes for spelling in (safe_name(scene), scene)}
    for index in (_by_words(scenes), _by_number(scenes)):
        readings = {
            file: [_Reading(spellings[name], (), ())]
            if name in spellings
            else list(_read(name, index))
            for file, name in names.items()
        }
        if any(readings.values()):
            break
    readings = _of_one_method(readings, _words(method))
    # One program frames every scene's name alike, which tells the 1 from the 2 in 1_U2Fusion.
    frames = Counter(way.frame for ways in readings.values() for way in ways)
    most = max(frames.values(), default=0)

    def merit(way: _Reading) -> tuple[int, int]:
        return len(_words(way.scene)), frames[way.frame]

    best = {}
    for file, ways in readings.items():
        if ways := [way for way in ways if frames[way.frame] == most or not _renumbers(way)]:
            best[file] = [way for way in ways if merit(way) == max(map(merit, ways))]
    return best


def _read(name: str, index: Mapping[Words, list[str]]) -> Iterator[_Reading]:
    words = _words(name)
    for start, stop in _spans(words):
        for scene in index.get(words[start:stop], ()):
            yield _Reading(scene, words[:start], words[stop:])


def _of_one_method(
    readings: dict[Path, list[_Reading]], method: Words
) -> dict[Path, list[_Reading]]:
    """If files bear the method's name, as ``house_GFF`` does, leave out those that bear another."""

    def keep(*rests: Words) -> dict[Path, list[_Reading]]:
        return {
            file: [way for way in ways if way.before + way.after in rests]
            for file, ways in readings.items()
        }

    return keep(method, ()) if method and any(keep(method).values()) else readings


def _renumbers(way: _Reading) -> bool:
    """Tell whether another number may make it another scene, as in ``house_2`` or ``7_v1``."""
    numbered = all(map(str.isdecimal, _words(way.scene)[-1:]))
    return any(map(str.isdecimal, way.before + way.after if numbered else way.after[:1]))


def _refuse_counting_from_zero(
    names: Mapping[Path, str], readings: Mapping[Path, list[_Reading]], folder: Path
) -> None:
    """Files numbered from 0 would each be taken for the scene before their own."""
    unused = {_words(name): file for file, name in names.items() if file not in readings}
    for file in readings:
        words = _words(names[file])
        for place in (place for place, word in enumerate(words) if word == "1"):
            if zero := unused.get((*words[:place], "0", *words[place + 1 :])):
                raise InputError(
                    f"{folder} holds {zero.name}, but the scenes count from 1, so every file may "
                    "belong to the next scene. Rename the files after their scenes."
                )


def _by_words(scenes: Sequence[str]) -> dict[Words, list[str]]:
    index = defaultdict(list)
    for scene in scenes:
        index[_words(scene)].append(scene)
    return index


def _by_number(scenes: Sequence[str]) -> dict[Words, list[str]]:
    """Let ``7`` stand for ``lytro_07``, where the scenes differ in nothing but their number."""
    index = _by_words(scenes)
    if len({words[:-1] for words in index}) > 1:
        return {}
    return {words[-1:]: same for words, same in index.items() if words and words[-1].isdecimal()}


def _words(name: str) -> Words:
    """Split a name into words and numbers, without case, punctuation or leading zeros."""
    words = re.findall(r"\d+|[^\W\d_]+", name.casefold())
    return tuple(str(int(word)) if word.isdecimal() else word for word in words)


def _spans(words: Words) -> Iterator[tuple[int, int]]:
    return ((start, stop) for stop in range(len(words) + 1) for start in range(stop))


def _runs(name: str) -> set[Words]:
    words = _words(name)
    return {words[start:stop] for start, stop in _spans(words)}
