"""The words of a file's name, and the few that have a meaning of their own."""

import re
import unicodedata
from collections.abc import Sequence

TRUTH = r"gt|truth|ground[ _-]?truth|reference|full_clear|all[ _-]?in[ _-]?focus"
FOCUS_MAP = r"(?:focus[ _-]?)?maps?|masks?"
RESULT = r"fused|fusion|results?|outputs?|merged|stacked"

_FIRST = "under underexposed ue dark low short near front foreground"
_MIDDLE = "normal mid middle medium mean"
_LAST = "over overexposed oe bright high long far back background"
INFRARED = dict.fromkeys(
    ["ir", "inf", "infrared", "cropinfrared", "lwir", "mwir", "tir", "thermal"], 0
)
INFRARED |= dict.fromkeys(["vi", "vis", "visible", "rgb"], 2)
ROLES = INFRARED | {
    word: place for place, words in enumerate([_FIRST, _MIDDLE, _LAST]) for word in words.split()
}
"""Where a source of that name stands in its scene."""
ROLE = "|".join(sorted(ROLES, key=len, reverse=True))

SEPARATORS = " _-.,+#~@=()[]"
_GAP = re.escape(SEPARATORS)
WORD = re.compile(rf"\d+|[A-Z]?[^\dA-Z{_GAP}]+|[A-Z]+(?![a-z])")
"""A number, or letters of any script up to a separator, a digit or a capital."""
_PART = re.compile(rf"\d+|[^\d{_GAP}]+")


def loose(name: str) -> str:
    """Return a name without its case, its zero padding and its kind of separator."""
    parts = _PART.findall(unicodedata.normalize("NFC", name).casefold())
    return " ".join([str(int(part)) if part.isdecimal() else part for part in parts])


def bands(name: str) -> list[str]:
    """Return "infrared" or "visible" for each word of a name or path that stands for one."""
    words = map(str.casefold, WORD.findall(re.sub(r"[\\/]", " ", name)))
    return ["visible" if INFRARED[word] else "infrared" for word in words if word in INFRARED]


def own_words(names: Sequence[str]) -> list[list[str]]:
    """Return the words of each name that not all the names have."""
    words = [[word.casefold() for word in WORD.findall(name)] for name in names]
    shared = set(words[0]).intersection(*words)
    return [[word for word in each if word not in shared] for each in words]


def shared_start(names: Sequence[str]) -> str:
    first, last = min(names), max(names)
    differences = (i for i, (a, b) in enumerate(zip(first, last, strict=False)) if a != b)
    return first[: next(differences, len(first))]


def without_shared_ends(names: Sequence[str]) -> list[str]:
    """Cut off the start and the end that all names share, but never a part of a number."""
    start = len(shared_start([name.lower() for name in names]).rstrip("0123456789"))
    rests = [name[start:] for name in names]
    end = len(shared_start([rest.lower()[::-1] for rest in rests]).rstrip("0123456789"))
    return [rest[: len(rest) - end] for rest in rests]
