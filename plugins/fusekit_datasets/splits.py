"""Propose ways to split the names in one folder into a scene and a mark."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import TypeAlias

from fusekit_datasets import names
from fusekit_datasets.readings import BY_MARK, Group, Reading, spread

Span: TypeAlias = tuple[int, int]
Rule: TypeAlias = Callable[[str], Span | None]
"""Where a stem has its mark. The rest names the scene."""

_WORD_CUTS = (0, 1, 2, 3, 4, -1, -2, -3, -4)
_MOST_MARKS = 12
_PLAIN_MARK = re.compile(rf"(?i)[^\W\d]|{names.ROLE}")


def by_words(files: Sequence[Path]) -> list[Reading]:
    """Take the same words of each name for its mark, as in ``hall_1`` or ``underHall``."""
    if len(files) < 3 or _differ_in_one_word(files):
        return []
    words = cache(lambda stem: [match.span() for match in names.WORD.finditer(stem)])

    def rule(start: int, stop: int | None, stem: str) -> Span | None:
        spans = words(stem)
        marked = spans[start:stop]
        return (marked[0][0], marked[-1][1]) if 0 < len(marked) < len(spans) else None

    cuts = product(_WORD_CUTS, (None, *_WORD_CUTS[1:]))
    return _readings(files, [partial(rule, start, stop) for start, stop in cuts])


def by_letters(files: Sequence[Path]) -> list[Reading]:
    """Find marks that nothing sets apart, as in ``halldunkel``, by what names have in common."""
    if len(files) < 4:
        return []
    known = rf"{names.ROLE}|{names.TRUTH}|{names.RESULT}"
    edges = [rf".+?({known})", rf"({known}).+", r".+(\D)", r"(\D).+"]
    guessed = _readings(files, map(_pattern_rule, _shared_patterns(files)))
    # So many cuts are tried that only a full table is no accident.
    full = [each for each in guessed if len({frozenset(g.files) for g in each.groups}) == 1]
    found = [*_readings(files, map(_pattern_rule, edges)), *full]
    return _distinct(each for each in found if not each.strays)


def _differ_in_one_word(files: Sequence[Path]) -> bool:
    words = [names.WORD.findall(file.stem) for file in spread(files, 50)]
    varying = sum(len(set(column)) > 1 for column in zip(*words, strict=False))
    return len(files) <= 50 and len(set(map(len, words))) == 1 and varying < 2


def _shared_patterns(files: Sequence[Path]) -> Iterator[str]:
    """Yield the marks by which some name differs from those that start or end as it does."""
    stems = [file.stem.lower() for file in files]
    for pivot in {*spread(stems, 2), max(stems, key=len)}:
        shared = {
            (_shared_length(pivot, stem), _shared_length(pivot[::-1], stem[::-1]))
            for stem in stems
            if stem != pivot
        }
        ends = {(start, 0) for start, _ in shared} | {(0, end) for _, end in shared}
        for start, end in sorted((shared | ends) - {(0, 0)}):
            head, tail = pivot[:start], pivot[len(pivot) - end :]
            marks = {
                stem[start : len(stem) - end]
                for stem in stems
                if stem.startswith(head) and stem.endswith(tail)
            }
            if 2 <= len(marks) <= _MOST_MARKS and all(marks):
                mark = "|".join(map(re.escape, sorted(marks, key=lambda each: (-len(each), each))))
                yield rf".*?({mark}).{{{end}}}"
                yield rf".{{{start}}}({mark}).*"


def _shared_length(first: str, second: str) -> int:
    return len(names.shared_start([first, second]))


def _pattern_rule(pattern: str) -> Rule:
    fullmatch = re.compile(pattern, re.IGNORECASE).fullmatch
    return lambda stem: match.span(1) if (match := fullmatch(stem)) else None


def _readings(files: Sequence[Path], rules: Iterable[Rule]) -> list[Reading]:
    stems = [file.stem for file in files]
    sample = spread(stems, 50)
    distinct = {tuple(map(rule, sample)): rule for rule in rules}
    ranked = sorted(
        (spans for spans in distinct if 2 * spans.count(None) < len(spans)),
        key=lambda spans: _awkwardness(sample, spans),
    )
    found = (_reading(files, stems, distinct[spans]) for spans in ranked)
    return _distinct(each for each in found if each)


def _awkwardness(stems: Sequence[str], spans: Sequence[Span | None]) -> tuple[int, int, int]:
    """Rank rules that give the same scenes: a plain mark, then a clean cut, then a short mark."""
    unusual = ragged = length = 0
    for stem, span in zip(stems, spans, strict=True):
        start, stop = span or (0, len(stem))
        unusual += not _PLAIN_MARK.fullmatch(stem[start:stop])
        ragged += sum(each not in names.SEPARATORS for each in stem[:start][-1:] + stem[stop:][:1])
        length += stop - start
    return unusual, ragged, length


def _reading(files: Sequence[Path], stems: Sequence[str], rule: Rule) -> Reading | None:
    parts = [_split(stem, rule(stem)) for stem in stems]
    for key in (cache(names.loose), str.casefold):  # Padding matters where hall_1 meets hall_01.
        groups: dict[str, Group] = {}
        for file, (scene, mark) in zip(files, parts, strict=True):
            if (group := groups.get(key(scene))) is None:
                group = groups[key(scene)] = Group(scene, {}, BY_MARK)
            if group.files.setdefault(mark, file) is not file:
                break
        else:
            whole = [group for group in groups.values() if len(group.files) > 1]
            strays = [f for g in groups.values() if len(g.files) < 2 for f in g.files.values()]
            is_fair = len(groups) > 1 and len(whole) >= len(strays)
            return Reading(whole, strays) if is_fair else None
    return None


def _split(stem: str, span: Span | None) -> tuple[str, str]:
    if span is None:
        return stem, ""
    start, stop = span
    before, after = stem[:start].rstrip(names.SEPARATORS), stem[stop:].lstrip(names.SEPARATORS)
    gap = stem[len(before) : start]
    sign = gap[-1:] if gap.endswith(("-", "+")) and stem[start].isdecimal() else ""
    scene = f"{before}{gap[:1] or '_'}{after}" if before and after else before or after
    return scene, sign + stem[start:stop].casefold()


def _distinct(readings: Iterable[Reading]) -> list[Reading]:
    """Keep the first of the readings that divide the files alike."""
    first: dict[object, Reading] = {}
    for reading in readings:
        division = tuple(tuple(map(id, group.files.values())) for group in reading.groups)
        first.setdefault(division, reading)
    return list(first.values())
