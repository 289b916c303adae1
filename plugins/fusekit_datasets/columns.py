"""Pair the files of folders that each hold one source, or the truth, of every scene."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

from fusekit_datasets import names
from fusekit_datasets.marks import roles_of
from fusekit_datasets.readings import BY_SOURCE, Group, Reading
from fusekit_datasets.tree import Folder

Column: TypeAlias = dict[str, tuple[str, Path]]
"""A scene's name and its file, under the key that pairs it."""
Unmark: TypeAlias = Callable[[Sequence[str]], Sequence[str]]

_MOST_SOURCES = 64
_SOURCE_FOLDER = re.compile(r"(?i)(?:source|input|image)[ _-]?[a-z]|(?:source|input)[ _-]?\d+")
_USUAL_ENDING = re.compile(
    rf"(?i)(?<=.)[ _-](?:[abf]|{names.ROLE}|{names.TRUTH}|{names.FOCUS_MAP})$"
)


def across(folders: Sequence[Folder]) -> Reading | None:
    """Read the folders whose files have matching names as the sources of the same scenes."""
    if not 2 <= len(folders) <= _MOST_SOURCES:
        return None
    best: dict[Folder, Column] = {}
    total = sum(len(each.images) for folder in folders for _, each in folder.walk())
    for columns in zip(*map(_columns, folders), strict=True):
        matching = _matching(dict(zip(folders, columns, strict=True)))
        best = max(best, matching, key=_paired)
        if _paired(best) == total:
            break
    by_mark = {folder.name: column for folder, column in best.items()}
    if not by_mark or len((roles := roles_of(tuple(by_mark))).sources) < 2:
        return None
    sources = [by_mark[mark] for mark in roles.sources]
    whole = set(sources[0]).intersection(*sources)
    groups = [
        Group(
            name, {mark: each[key][1] for mark, each in by_mark.items() if key in each}, BY_SOURCE
        )
        for key, (name, _) in sources[0].items()
        if key in whole
    ]
    strays = [file for each in sources for key, (_, file) in each.items() if key not in whole]
    is_stated = roles.are_words or all(map(_SOURCE_FOLDER.fullmatch, roles.sources))
    return Reading(groups, strays, is_stated=is_stated) if groups else None


def files_of_scenes(folder: Folder, scenes: Sequence[str]) -> dict[str, Path]:
    """Return the references in a folder, by the scene that each is named after."""
    best: dict[str, Path] = {}
    for (_, key), column in zip(_WAYS, _columns(folder, with_labelme=True), strict=True):
        keys = list(map(key, scenes))
        counts = Counter(keys)
        found = {
            scene: column[each][1]
            for scene, each in zip(scenes, keys, strict=True)
            if each in column and counts[each] == 1
        }
        best = max(best, found, key=len)
        if len(best) in (len(scenes), len(column)) and best:
            break
    return best


def _without_usual_ending(stems: Sequence[str]) -> list[str]:
    return [_USUAL_ENDING.sub("", stem) for stem in stems]


def _without_shared_words(stems: Sequence[str]) -> list[str]:
    return ["-".join(words) for words in names.own_words(stems)]


def _without_first_word(stems: Sequence[str]) -> list[str]:
    starts = [match.end() if (match := names.WORD.search(stem)) else 0 for stem in stems]
    is_shared = len({stem[:start] for stem, start in zip(stems, starts, strict=True)}) == 1
    return [stem[starts[0] :] for stem in stems] if is_shared else list(stems)


# Ways to take a folder's mark out of its files' names, and to match the rest, strictest first.
_WAYS: list[tuple[Unmark, Callable[[str], str]]] = [
    (_without_usual_ending, str.casefold),
    (list, str.casefold),
    (_without_usual_ending, names.loose),
    (_without_first_word, names.loose),
    (_without_shared_words, names.loose),
    (names.without_shared_ends, names.loose),
]


def _columns(folder: Folder, with_labelme: bool = False) -> Iterator[Column]:
    """Yield a column for each way. It is empty where two files would get one key."""
    parts = []
    for prefix, each in folder.walk():
        files = {file.stem: file for file in (each.labelme if with_labelme else ())}
        files |= {file.stem: file for file in each.images}
        if len(files) < len(each.images):
            yield from ({} for _ in _WAYS)
            return
        if files:
            parts.append((prefix, files))
    for unmark, key in _WAYS:
        named = [
            ((prefix + name).strip(names.SEPARATORS), file)
            for prefix, files in parts
            for name, file in zip(unmark(list(files)), files.values(), strict=True)
        ]
        column = {key(name): (name or folder.path.parent.name, file) for name, file in named}
        yield column if len(column) == len(named) else {}


def _matching(columns: dict[Folder, Column]) -> dict[Folder, Column]:
    """Keep the largest set of columns that share most of the smaller one's keys with one."""

    def partners(first: Column) -> dict[Folder, Column]:
        return {
            folder: column
            for folder, column in columns.items()
            if column and first
            if 2 * len(first.keys() & column.keys()) >= min(len(first), len(column))
        }

    counts = Counter(key for column in columns.values() for key in column)
    return partners(max(columns.values(), key=lambda each: sum(counts[key] - 1 for key in each)))


def _paired(columns: dict[Folder, Column]) -> int:
    counts = Counter(key for column in columns.values() for key in column)
    return sum(count for count in counts.values() if count > 1)
