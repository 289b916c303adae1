"""What differs between two sets of scores, and how to say it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from fusekit.results.records import abridged
from fusekit.text import printable


class Move(NamedTuple):
    """A score that changed by more than the tolerance.

    The verdict is ``changed`` where the metric's direction is unknown, or does not decide.
    """

    method: str
    scene: str
    metric: str
    old: float
    new: float
    verdict: Literal["worse", "better", "changed"]


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of `fusekit.compare`. It is true if it `passed`, and prints as a report.

    Attributes
    ----------
    compared
        How many scores have a value on both sides.
    moves
        Those of them that moved past the tolerance, for better or worse.
    problems
        The other reasons to fail: what is missing, has newly failed or has become NaN.
    notes
        What is no reason to fail, such as a new method.
    skipped
        The methods that were left out because their weights cannot be fetched.

    Examples
    --------
    >>> results = fusekit.run("mean", metrics=["sd"], limit=1)
    >>> fusekit.compare(results, results).moves
    []
    """

    compared: int
    moves: Sequence[Move]
    problems: Sequence[str]
    notes: Sequence[str]
    skipped: Sequence[str]

    @property
    def passed(self) -> bool:
        return not (self.moves or self.problems)

    @property
    def summary(self) -> str:
        """The outcome in one line."""
        verdicts = [move.verdict for move in self.moves]
        tally = ", ".join(f"{verdicts.count(each)} {each}" for each in sorted(set(verdicts)))
        parts = [f"{len(self.moves)} of {self.compared} scores moved past the tolerance"]
        parts[0] += f" ({tally})" if tally else ""
        if self.problems:
            parts.append(f"{len(self.problems)} other problem(s)")
        if self.skipped:
            parts.append(f"{len(self.skipped)} method(s) skipped")
        return f"{'; '.join(parts)}."

    def details(self) -> Iterator[str]:
        """Yield the lines of the report that come before its summary."""
        return map(printable, self._lines())

    def _lines(self) -> Iterator[str]:
        grouped: dict[str, dict[str, list[Move]]] = defaultdict(lambda: defaultdict(list))
        for move in self.moves:
            grouped[move.method][move.metric].append(move)
        for method, metrics in grouped.items():
            yield method
            width = max(map(len, metrics))
            for metric, moves in metrics.items():
                for verdict in sorted({move.verdict for move in moves}, reverse=True):
                    scenes = _largest_first([move for move in moves if move.verdict == verdict])
                    yield f"  {metric:{width}}  {verdict} on {scenes}"
        yield from self.problems
        yield from self.notes
        if self.skipped:
            yield f"Skipped, as their weights cannot be fetched: {', '.join(self.skipped)}."

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n".join([*self.details(), f"{'Passed' if self else 'Failed'}: {self.summary}"])


def _largest_first(moves: list[Move]) -> str:
    moves = sorted(moves, key=lambda move: -abs(move.new - move.old))
    return abridged([f"{move.scene} ({move.old:.6g} {move.new - move.old:+.2g})" for move in moves])
