"""Make users' names and error texts safe to show."""

import re

# Controls, line separators, marks that reorder a line, and the undecodable bytes of a file's name.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, *, keep: str = "") -> str:
    r"""Spell out each character that a terminal would obey instead of showing, but those to `keep`.

    >>> print(printable("café\x1b[2J"))
    café\x1b[2J
    """
    return _UNPRINTABLE.sub(lambda each: each[0] if each[0] in keep else ascii(each[0])[1:-1], text)
