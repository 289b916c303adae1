import math

import numpy as np
import pytest
import scipy.stats

from fusekit.report.leaderboard import leaderboard
from fusekit.report.statistics import blind_spots, compare, margins

STEPS = np.arange(1.0, 9)


def test_the_margin_is_students_interval(results_of):
    (margin,), (single,) = margins(results_of(a=[1, 2, 3, 4, 5], b=[1, *4 * [math.nan]]))

    assert margin == pytest.approx(2.776445 * math.sqrt(2.5 / 5))  # t(0.975, 4), from a table.
    assert math.isnan(single)


@pytest.mark.parametrize(
    ("better", "sign", "a_wins"), [("higher", 1, True), ("lower", 1, False), ("zero", -1, False)]
)
def test_p_values_are_exact_and_corrected(better, sign, a_wins, results_of):
    results = results_of(better, a=sign * 2 * STEPS, b=sign * STEPS, twin=sign * STEPS)

    p_values, wins = compare(results, "q")

    # 2 of the 2**8 patterns of signs are as extreme, and two of three tests share that p.
    corrected = 2 / 2**8 * 3 / 2
    expected = [[np.nan, corrected, corrected], [corrected, np.nan, 1], [corrected, 1, np.nan]]
    np.testing.assert_allclose(p_values, expected)
    assert (wins[0, 1], wins[1, 0], wins[1, 2]) == (a_wins, not a_wins, False)


@pytest.mark.parametrize("scenes", [12, 50, 100])
def test_a_pair_is_tested_on_the_scenes_that_both_have_and_do_not_tie(scenes, results_of):
    a, b = np.random.default_rng(scenes).random((2, scenes))
    a[0], a[1], b[1], a[2] = math.nan, math.inf, math.inf, b[2]

    p_values, _ = compare(results_of(a=a, b=b), "q")

    assert p_values[0, 1] == pytest.approx(scipy.stats.wilcoxon(a[3:], b[3:]).pvalue)


@pytest.mark.parametrize(
    ("gains", "noted"),
    [([-1] * 4, True), ([0] * 4, True), ([1] * 4, False), ([1.1, -1] * 6, True), ([1] * 12, False)],
)
def test_a_metric_is_noted_when_the_plain_mean_does_as_well(gains, noted, results_of):
    plain = np.arange(len(gains), dtype=float)

    notes = blind_spots(results_of(mean=plain, rival=plain + gains, poor=plain - 5))

    assert ("q" in notes) == noted


def test_ties_share_a_place_and_a_missing_mean_has_none(results_of):
    table = leaderboard(results_of("zero", a=[-1], b=[1], c=[2], d=[-3], e=[math.nan]))

    assert {row.label: row.cells[1].place for row in table.rows} == dict(a=1, b=1, c=2, d=0, e=0)  # noqa: C408
