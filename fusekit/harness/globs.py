"""A data set whose files the user names outright, by ``--source`` and ``--truth``."""

import glob
import logging
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from fusekit.dataset import Dataset, Scene
from fusekit.errors import InputError
from fusekit.files import natural_order
from fusekit.image.io.decoding import unicode_name
from fusekit.image.reading import is_image_name
from fusekit.results.records import abridged

Matches: TypeAlias = dict[Path, list[str]]
"""Each file, and what each wildcard of its pattern stood for."""
Column: TypeAlias = dict[str, tuple[str, Path]]
"""A scene's name and its file, under the key that pairs it."""

_WILDCARDS = re.compile(r"((?<![^/])\*\*/|(?:\*|\?|\[!?\]?[^\]/]*\])+)")

log = logging.getLogger(__name__)


class GlobDataset(Dataset):
    """Scenes of files that are paired by what their wildcards matched, which also names them.

    Parameters
    ----------
    sources
        One pattern for each source, in the order that the methods get them. With a single pattern,
        the files that it matches in each folder are one scene.
    truth
        The pattern of the ground truth.

    Attributes
    ----------
    folder
        The deepest folder that holds all the sources.

    Examples
    --------
    >>> GlobDataset(["night/ir/*.png", "night/vi/*.png"], truth="night/ideal/*.png").name
    'night'
    """

    def __init__(self, sources: Sequence[str], truth: str | None = None) -> None:
        if isinstance(sources, str) or not sources:
            raise InputError("Give a list of patterns, with one for each source.")
        self.sources, self.truth = list(sources), truth
        self.folder = Path(os.path.commonpath([_split(pattern)[0] for pattern in sources]))
        self.name = self.folder.name or "sources"

    def scenes(self, limit: int | None = None) -> list[Scene]:
        stacks = self._paired() if len(self.sources) > 1 else self._by_folder()
        truths = self._column(self.truth) if self.truth else {}
        if self.truth:
            if len(stacks) == 1 and not _WILDCARDS.search(self.truth):
                truths = dict(zip(stacks, truths.values(), strict=True))
            firsts = {key: (name, files[0]) for key, (name, files) in stacks.items()}
            _require_partners([firsts, truths], [self.sources[0], self.truth])
        scenes, used = [], set()
        for key, (name, files) in sorted(stacks.items(), key=lambda x: natural_order(x[1][0])):
            truth = truths[key][1] if truths else None
            for file in filter(None, [*files, truth]):
                if file in used:
                    raise InputError(f"{file} matches two of the patterns. Make them narrower.")
                used.add(file)
            scenes.append(Scene(name, files, truth))
        example = " + ".join(os.path.relpath(str(f), self.folder) for f in scenes[0].sources[:4])
        more = " + ..." if len(scenes[0].sources) > 4 else ""
        log.info("Matched %d scene(s): %s is %s%s.", len(scenes), scenes[0].name, example, more)
        return scenes[:limit]

    def _paired(self) -> dict[str, tuple[str, list[Path]]]:
        columns = [self._column(pattern) for pattern in self.sources]
        _require_partners(columns, self.sources)
        return {
            key: (name, [column[key][1] for column in columns])
            for key, (name, _) in columns[0].items()
        }

    def _by_folder(self) -> dict[str, tuple[str, list[Path]]]:
        pattern = self.sources[0]
        in_folders = len(_WILDCARDS.findall(_split(pattern)[1].rpartition("/")[0] + "/"))
        folders = defaultdict(list)
        for file, parts in _matches(pattern).items():
            folders[self._name(parts[:in_folders]), file.parent].append(file)
        stacks: dict[str, tuple[str, list[Path]]] = {}
        for (name, _), files in folders.items():
            if len(files) < 2:
                raise InputError(
                    f"{files[0]} has no partner: {pattern} matches nothing else in its folder. "
                    "To pair files, give --source once for each source."
                )
            if (first := stacks.setdefault(_key(name), (name, files))[1]) is not files:
                raise _same_scene(first[0].parent, files[0].parent, name)
        return stacks

    def _column(self, pattern: str) -> Column:
        column: Column = {}
        for file, parts in _matches(pattern).items():
            name = self._name(parts)
            if (first := column.setdefault(_key(name), (name, file))[1]) is not file:
                raise _same_scene(first, file, name)
        return column

    def _name(self, parts: Sequence[str]) -> str:
        """Join what the wildcards matched. ``hall/hall_A.png`` names its scene only once."""
        words: list[str] = []
        for word in filter(None, "/".join(parts).split("/")):
            if not words or word.isdecimal() or _key(word) != _key(words[-1]):
                words.append(word)
        return "-".join(words) or self.name


def _split(pattern: str) -> tuple[Path, str]:
    """Return the folder before the first wildcard, and the rest of a pattern."""
    *folders, _ = parts = Path(pattern).expanduser().parts or (".",)
    fixed = 0
    # A folder that is really called "shoot [2]" is taken by its name.
    while fixed < len(folders) and (
        not _WILDCARDS.search(parts[fixed]) or Path(*parts[: fixed + 1]).is_dir()
    ):
        fixed += 1
    return Path(*parts[:fixed]).resolve(), "/".join(parts[fixed:])


def _matches(pattern: str) -> Matches:
    folder, rest = _split(pattern)
    # A file's extension says nothing about its scene.
    stem = re.sub(r"\.[^./]*$", "", rest) if _has_extension(rest) else rest
    capture = re.compile(_as_regex(stem), re.DOTALL)
    matches, folders = {}, dict[Path, Path]()
    for found in sorted(_found(folder, rest), key=natural_order):
        file = folder / found
        match = capture.fullmatch(Path(found).with_suffix("").as_posix())
        match = match or capture.fullmatch(Path(found).as_posix())
        if match and is_image_name(file) and not file.is_dir():
            unicode_name(file)
            if file.parent not in folders:
                folders[file.parent] = file.parent.resolve()
            matches[file] = list(match.groups())
    if not matches:
        raise InputError(f"No image matches {pattern}.")
    # Of several links to one folder, only one counts: the folder itself, or else the first.
    names: dict[Path, Path] = {}
    for parent in sorted(folders, key=lambda parent: parent != folders[parent]):
        names.setdefault(folders[parent], parent)
    return {f: parts for f, parts in matches.items() if names[folders[f.parent]] == f.parent}


def _found(folder: Path, rest: str) -> list[str]:
    """Expand a pattern. As in a shell, ``**`` follows no links, which might run in circles."""
    head, recursive, tail = f"/{rest}".partition("/**/")
    if not recursive:
        return glob.glob(rest, root_dir=folder)  # noqa: PTH207  (Path.glob shows hidden files.)
    found = []
    for start in _found(folder, head[1:]) if head else [""]:
        for parent, children, _ in os.walk(folder / start):
            children[:] = [child for child in children if not child.startswith(".")]
            inner = Path(parent).relative_to(folder)
            found += [str(inner / each) for each in _found(Path(parent), tail)]
    return found


def _has_extension(rest: str) -> bool:
    suffix = Path(rest).suffix
    return is_image_name(Path(f"x{suffix}")) or bool(re.fullmatch(r"\.[a-zA-Z]*[*?\[].*", suffix))


def _as_regex(pattern: str) -> str:
    """Capture each run of wildcards. Its files have matched already, so only lengths matter."""

    def group(wildcards: str) -> str:
        if wildcards == "**/":
            return "((?:.*/)?)"
        single = re.sub(r"\[!?\]?[^\]]*\]", "?", wildcards)
        return f"([^/]{{{single.count('?')}{',' if '*' in single else ''}}})"

    pieces = enumerate(_WILDCARDS.split(pattern))
    return "(?i)" + "".join(
        group(piece) if index % 2 else re.escape(piece) for index, piece in pieces
    )


def _key(name: str) -> str:
    return re.sub(r"\d+", lambda number: str(int(number[0])), name.casefold())


def _require_partners(columns: Sequence[Column], patterns: Sequence[str]) -> None:
    for column, pattern in zip(columns, patterns, strict=True):
        lone = {
            key: file for each in columns for key, (_, file) in each.items() if key not in column
        }
        if lone:
            raise InputError(
                f"No partner among {pattern} for {abridged(list(map(str, lone.values())))}. "
                "Files are paired by what their wildcards matched."
            )


def _same_scene(first: Path, second: Path, name: str) -> InputError:
    return InputError(f"{first} and {second} would both be the scene {name}. Narrow the pattern.")
