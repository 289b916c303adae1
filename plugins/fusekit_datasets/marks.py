"""What the marks of a scene's pictures, such as A, B and GT, say about each of them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from fusekit.files import natural_order
from fusekit_datasets import names

_NUMBER = re.compile(r"[-+]?\d+(?:[.,_-]\d+)*")
_ALPHABETS = ("abcdefghijklmnopqrstuvwxyz", "αβγδεζηθ", "абвгде", "甲乙丙丁戊己", "一二三四五六")


@dataclass(frozen=True)
class Roles:
    """The marks of one scene, by what they stand for. A mark that is not here is left out.

    Attributes
    ----------
    unexplained
        Left out only because the sources are complete without them.
    are_sources
        Whether the marks rule out a truth or a result among the `sources`.
    are_usual
        Whether sources are commonly marked so and scenes are not: by A and B, or by words.
    are_words
        Whether each is a word for a source, such as "under" or "ir".
    are_bands
        Whether those words are for an infrared and a visible source.
    """

    sources: tuple[str, ...]
    unexplained: tuple[str, ...]
    truth: str | None
    focus_map: str | None
    are_sources: bool
    are_usual: bool
    are_words: bool
    are_bands: bool


@lru_cache(maxsize=256)
def roles_of(marks: tuple[str, ...], in_name_order: bool = False) -> Roles:
    """Order sources by their role. `in_name_order` does so only for infrared and visible."""
    words = dict(zip(marks, names.own_words(marks), strict=True))
    truths, maps, results = (
        [mark for mark in marks if any(re.fullmatch(kind, word) for word in words[mark])]
        for kind in (names.TRUTH, names.FOCUS_MAP, names.RESULT)
    )
    rest = sorted(set(marks).difference(truths, maps, results), key=natural_order)
    known = {mark: word for mark in rest for word in words[mark] if word in names.ROLES}
    sources = _complete_set(rest, known)
    steps = {names.ROLES[known[mark]] for mark in sources if mark in known}
    are_words = 1 < len(sources) == len(steps)
    are_steps = all(  # As under2, under1, normal, over1 and over2 are.
        mark in known and sum(not word.isdecimal() for word in words[mark]) == 1 for mark in sources
    )
    if are_words and (not in_name_order or known[sources[0]] in names.INFRARED):
        sources.sort(key=lambda mark: names.ROLES[known[mark]])
    elif not in_name_order and (values := _signed_values(sources)):
        sources.sort(key=values.__getitem__)
    places = [_place(each) for each in _cores(sources)]
    are_letters = len(sources) > 1 and sorted(places) == list(range(1, len(sources) + 1))
    return Roles(
        sources=tuple(sources),
        unexplained=tuple(sorted(set(rest).difference(sources))),
        truth=next(iter(truths), None),
        focus_map=next(iter(maps), None),
        are_sources=len(sources) < 3 or are_words or are_steps or _is_series(sources),
        are_usual=are_words or are_letters,
        are_words=are_words,
        are_bands=are_words and all(known[mark] in names.INFRARED for mark in sources),
    )


def _complete_set(marks: list[str], known: dict[str, str]) -> list[str]:
    """Pick A and B, 1 and 2, or ir and vi, from among marks that are plainly of another kind."""
    if len(marks) < 2:
        return marks
    bands = [mark for mark in marks if known.get(mark) in names.INFRARED]
    if sorted(names.INFRARED[known[mark]] for mark in bands) == [0, 2]:
        return bands
    cores = dict(zip(marks, _cores(marks), strict=True))
    if {"a", "f"} <= set(cores.values()) and "e" not in cores.values():  # F for "fused".
        return [mark for mark in marks if cores[mark] != "f"]
    runs = defaultdict(list)
    for mark, core in cores.items():
        if match := re.fullmatch(r"(\D*)(\d+)(\D*)", core):
            runs[match[1], match[3], "number"].append((int(match[2]), mark))
        elif core and (place := _place(core[-1])):
            runs[core[:-1], "", "letter"].append((place, mark))
    longer = [run for run in runs.values() if len(run) > 1]
    run = sorted(longer[0]) if len(longer) == 1 else []
    counted = [mark for _, mark in run]
    if not run or run[0][0] > 1 or run[-1][0] - run[0][0] != len(run) - 1:
        return marks
    # A bare name beside "name (1)", another number, or a word for a source, may be one more frame.
    others = set(marks).difference(counted)
    if any(not cores[mark] or mark in known or _NUMBER.search(cores[mark]) for mark in others):
        return marks
    return counted


def _cores(marks: Sequence[str]) -> list[str]:
    cores = names.without_shared_ends(marks) if len(marks) > 1 else marks
    return [core.strip(names.SEPARATORS).casefold() for core in cores]


def _place(letter: str) -> int:
    """Return 1 for the first letter of an alphabet, and 0 for what is in none."""
    letter = unicodedata.normalize("NFKC", letter)
    return max(alphabet.find(letter) for alphabet in _ALPHABETS) + 1 if len(letter) == 1 else 0


def _is_series(marks: Sequence[str]) -> bool:
    """Tell whether marks differ only in their numbers, or are letters that follow each other."""
    cores = _cores(marks)
    if all(len(core) == 1 and not core.isdecimal() for core in cores):
        codes = sorted(_place(core) or ord(core) for core in cores)
        return codes[-1] - codes[0] == len(codes) - 1
    return len({names.loose(_NUMBER.sub(" 0 ", mark)) for mark in marks}) == 1


def _signed_values(marks: Sequence[str]) -> dict[str, float]:
    """Return the stops of marks such as -2, 0 and +2, which do not sort as text."""
    found = {mark: re.findall(r"[-+]?\d+(?:\.\d+)?", mark) for mark in marks}
    if any(len(numbers) != 1 for numbers in found.values()):
        return {}
    values = {mark: float(numbers[0]) for mark, numbers in found.items()}
    has_signs = len({numbers[0].startswith("-") for numbers in found.values()}) > 1
    return values if has_signs else {}
