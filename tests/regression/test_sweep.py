"""The sweep's verdicts, on figures that are given, so that nothing here is timed."""

import importlib
from pathlib import Path

import pytest


@pytest.fixture
def growth(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    return importlib.import_module("benchmarks.sweep.growth")


def figures_of(growth, cases):
    return {growth.Point(*point): growth.Taken(*taken) for point, taken in cases.items()}


@pytest.mark.parametrize(
    ("point", "taken", "faults"),
    [
        ((10, 2), (10, 10), []),
        ((10, 2), (100, 1), ["10.0 times the linear time, from 2 × 1 MP to 2 × 10 MP"]),
        ((10, 2), (10, 40), ["4.0 times the linear memory, from 2 × 1 MP to 2 × 10 MP"]),
        ((1, 9), (8, 1), []),
        ((1, 9), (64, 1), ["8.0 times the linear time, from 2 × 1 MP to 9 × 1 MP"]),
    ],
)
def test_only_growth_beyond_linear_is_a_fault(growth, point, taken, faults):
    figures = figures_of(growth, {(1, 2): (1, 1), point: taken})

    assert list(growth.superlinear(figures, growth.Point(*point))) == faults


def test_what_would_pass_the_cap_is_not_run(growth):
    figures = figures_of(growth, {(1, 2): (7, 1), (4, 2): (13, 1)})  # 5 s, and 2 s a megapixel.
    figures[growth.Point(1, 9)] = "cut off"

    assert growth.reason_to_skip(figures, growth.Point(24), 30) == "not run: 53 s if linear"
    assert growth.reason_to_skip(figures, growth.Point(24), 60) == ""
    assert growth.reason_to_skip(figures, growth.Point(1, 50), 60) == "not run"
