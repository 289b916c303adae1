"""What an author may choose about a table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fusekit.errors import InputError

COLUMNS = ("rank", "seconds", "parameters", "multiply-adds")
WIDE = ("auto", "split", "turn")
TEXT_CENTIMETRES = 16.5  # LaTeX's article in two columns. Conference templates are a little wider.

_MOST_DECIMALS = 12
_LEAST_CENTIMETRES = 6
_LABEL = re.compile(r"[A-Za-z0-9:._/+-]+")


@dataclass(frozen=True, kw_only=True)
class Style:
    """The options of ``fusekit report`` that shape a table.

    Attributes
    ----------
    caption, label
        The caption is plain text. By default both name the data sets.
    order
        Labels of the methods that come first.
    decimals
        For every metric, or by the name of a metric or a column.
    columns
        Those of `COLUMNS` to add.
    wide, width
        How a table is made to fit a text that is `width` centimetres wide.
    published
        Whether a paper's rows follow, in a table of their own.
    """

    caption: str = ""
    label: str = ""
    order: Sequence[str] = ()
    decimals: int | Mapping[str, int] = field(default_factory=dict)
    columns: Sequence[str] = ()
    wide: str = "auto"
    width: float = TEXT_CENTIMETRES
    cite: bool = True
    published: bool = True

    def __post_init__(self) -> None:
        if self.label and not _LABEL.fullmatch(self.label):
            raise InputError(f"LaTeX cannot use the label {self.label!r}. Write one like tab:main.")
        if isinstance(self.columns, str) or not set(self.columns) <= set(COLUMNS):
            raise InputError(f"The columns are {self.columns!r}. List any of {', '.join(COLUMNS)}.")
        if self.wide not in WIDE:
            raise InputError(f"wide is {self.wide!r}. Choose one of {', '.join(WIDE)}.")
        if not self.width >= _LEAST_CENTIMETRES:
            raise InputError(
                f"The width is {self.width} cm. A table needs at least {_LEAST_CENTIMETRES}."
            )
        counts = self.decimals.values() if isinstance(self.decimals, Mapping) else [self.decimals]
        for count in counts:
            if not isinstance(count, int) or not 0 <= count <= _MOST_DECIMALS:
                raise InputError(f"Cannot print {count} decimals. Choose 0 to {_MOST_DECIMALS}.")
