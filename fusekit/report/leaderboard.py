"""The ranked table of means, as text that any format can show."""

import math
from typing import NamedTuple

from fusekit.harness.results import Results

_ARROWS = {"higher": "↑", "lower": "↓", "zero": "→0"}


class Cell(NamedTuple):
    """A formatted number, and whether it is the best of several in its column."""

    text: str
    best: bool = False


class Leaderboard(NamedTuple):
    """The rows are by method, best first."""

    title: str
    headers: list[str]
    rows: dict[str, list[Cell]]


def leaderboard(results: Results) -> Leaderboard:
    headers = [f"{name} {_ARROWS[about['better']]}" for name, about in results.metrics.items()]
    rows = {}
    for method, mean_rank in results.mean_ranks.items():
        means = [
            Cell(number(mean), _is_best(method, results.ranks[metric]))
            for metric, mean in results.summary[method].items()
        ]
        rows[method] = [
            Cell(number(mean_rank, 2)),
            *means,
            Cell(number(results.seconds(method), 3)),
        ]
    facts = results.facts
    title = f"{facts['dataset']}: means over {len(results.scenes)} scenes, suite {facts['suite']}"
    return Leaderboard(title, ["rank", *headers, "seconds"], rows)


def number(value: float, decimals: int = 4) -> str:
    return "-" if math.isnan(value) else f"{value:.{decimals}f}"


def _is_best(method: str, ranks: dict[str, float]) -> bool:
    return len(ranks) > 1 and ranks.get(method) == min(ranks.values())
