"""How sure the means are, and which differences between methods are more than chance."""

from typing import NamedTuple, TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray

from fusekit.results.results import COSTS, Results

Floats: TypeAlias = NDArray[np.float64]

ALPHA = 0.05
PLAIN_MEAN = "mean"

_MOST_SCENES_EXACT = 50
# With fewer scenes, a test that finds no difference says more about them than about the metric.
_FEWEST_SCENES_TO_TRUST_A_TIE = 10


class Comparison(NamedTuple):
    """Methods × methods arrays: the corrected p-value, and whether the row tends to win."""

    p_values: Floats
    wins: NDArray[np.bool_]


def margins(results: Results) -> Floats:
    """Return half the width of each mean's 95% Student t interval, as methods × metrics."""
    numbers, scored = results.scores.numbers, results.scores.having("ok")
    count = scored.sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        means = np.where(scored, numbers, 0).sum(axis=1) / count
        squares = np.where(scored, numbers - means[:, None], 0) ** 2
        error = np.sqrt(squares.sum(axis=1) / (count - 1) / count)
    return scipy.special.stdtrit(count - 1, 1 - ALPHA / 2) * error


def compare(results: Results, metric: str) -> Comparison:
    """Test every pair of methods, and hold the false discovery rate among the pairs to `ALPHA`."""
    costs = _costs(results, metric)
    first, second = np.triu_indices(len(costs), 1)
    p_values, leads = _signed_rank_tests(costs[first], costs[second])
    if (tested := ~np.isnan(p_values)).any():
        p_values[tested] = scipy.stats.false_discovery_control(p_values[tested])
    square = len(costs), len(costs)
    comparison = Comparison(np.full(square, np.nan), np.zeros(square, bool))
    comparison.p_values[first, second] = comparison.p_values[second, first] = p_values
    comparison.wins[first, second], comparison.wins[second, first] = leads > 0, leads < 0
    return comparison


def plain_mean(results: Results) -> str | None:
    """Return the label under which a run has the plain average of the sources."""
    for label, about in results.methods.items():
        if about["method"] == PLAIN_MEAN and not any(about["options"].values()):
            return label
    return None


def blind_spots(results: Results) -> dict[str, str]:
    """Return a note for each metric that does not put the best method above the plain mean."""
    baseline, notes = plain_mean(results), {}
    for metric, ranks in results.ranks.items():
        rivals = [method for method in ranks if results.methods[method]["method"] != PLAIN_MEAN]
        if baseline not in ranks or not rivals:
            continue
        best = min(rivals, key=ranks.__getitem__)
        plain, rival = (f"{results.summary[method][metric]:.4f}" for method in (baseline, best))
        ahead = ranks[baseline] <= ranks[best] or plain == rival
        if ahead or _within_chance(results, metric, baseline, best):
            verdict = "does at least as well as" if ahead else "is within chance of"
            notes[metric] = (
                f"On {metric}, the plain mean of the sources ({plain}) {verdict} the best method, "
                f"{best} ({rival}). This metric cannot tell good fusion from averaging here."
            )
    return notes


def _within_chance(results: Results, metric: str, first: str, second: str) -> bool:
    costs = dict(zip(results.methods, _costs(results, metric)[:, None], strict=True))
    if np.isfinite(costs[first]).sum() < _FEWEST_SCENES_TO_TRUST_A_TIE:
        return False
    (p_value,), _ = _signed_rank_tests(costs[first], costs[second])
    return p_value >= ALPHA


def _costs(results: Results, metric: str) -> Floats:
    numbers = results.scores.numbers[..., list(results.metrics).index(metric)]
    return COSTS[results.metrics[metric]["better"]](numbers)


def _signed_rank_tests(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Return Wilcoxon's p for each pair of rows, and by how many ranks the first costs less."""
    with np.errstate(invalid="ignore"):
        gains = np.where(first == second, 0, second - first)  # Two infinite scores tie.
    p_values = np.where(np.isnan(gains).all(axis=1), np.nan, 1.0)
    leads, decided = np.zeros(len(gains)), np.abs(gains) > 0
    counts = decided.sum(axis=1)
    # SciPy tests rows together only if they are of one length, and ties shorten them.
    for count in np.unique(counts[counts > 0]):
        rows = counts == count
        block = gains[rows][decided[rows]].reshape(-1, count)
        ranks = np.sign(block) * scipy.stats.rankdata(np.abs(block), axis=1)
        method = "exact" if count <= _MOST_SCENES_EXACT else "approx"
        p_values[rows] = scipy.stats.wilcoxon(ranks, axis=1, method=method).pvalue
        leads[rows] = ranks.sum(axis=1)
    return p_values, leads
