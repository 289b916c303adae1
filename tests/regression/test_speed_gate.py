"""``tox -e bench``, on scripts whose times are given, so that nothing here is timed."""

import importlib
import json
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
RECORDED = {"toy": {"small": 4.0, "large": 8.0}}
SMALL, LARGE = "report('small', 1, 4)", "report('large', 1, 8)"
NO_PEER = "report_missing('large', 'enfuse')"


@pytest.fixture
def gate(tmp_path, monkeypatch, capsys):
    """Gate a script of the given lines. Return the exit status, the output and the record."""
    monkeypatch.syspath_prepend(BENCHMARKS)
    monkeypatch.setenv("PYTHONPATH", str(BENCHMARKS))
    (record := tmp_path / "recorded.json").write_text(json.dumps(RECORDED))

    def run(lines, *words):
        (tmp_path / "toy.py").write_text("\n".join(["from bench import *", *lines]))
        status = importlib.import_module("gate").main(words, tmp_path)
        return status, capsys.readouterr().out, json.loads(record.read_text())

    return run


@pytest.mark.parametrize(
    ("lines", "status", "said"),
    [
        ([SMALL, LARGE], 0, "2 held, 0 failed"),
        ([SMALL, "report('large', 1, 6.1)"], 0, "2 held, 0 failed"),
        ([SMALL, "report('large', 2, 8)"], 1, "| large | 4 | 8 | FAILED: 50% of the record"),
        ([SMALL, "report('large', 1, 7, target=7.5)"], 1, "FAILED: the target is 7.5"),
        ([SMALL, "report('large', float('nan'), 8)"], 1, "1 failed"),
        ([SMALL], 1, "| large |  | 8 | FAILED: not reported"),
        ([SMALL, LARGE, "report('huge', 1, 9)"], 1, "FAILED: not recorded yet"),
        ([SMALL, LARGE, "1 / 0"], 1, "FAILED: the script failed"),
        ([SMALL, NO_PEER], 0, "not measured: needs enfuse"),
        (["report_missing('small', 'enfuse')", NO_PEER], 1, "0 held, 0 failed, 2 not measured"),
    ],
)
def test_the_verdict(gate, lines, status, said):
    own_status, output, record = gate(lines)

    assert (own_status, record) == (status, RECORDED)
    assert said in output


def test_recording_accepts_a_slowdown_and_drops_what_is_gone(gate):
    slower = ["report('small', 4, 4)"]

    assert gate(slower, "--record")[2] == {"toy": {"small": 1.0}}
    assert gate(slower)[0] == 0


@pytest.mark.parametrize(
    ("lines", "pick"), [([SMALL, NO_PEER], "toy"), ([SMALL, "1 / 0"], "toy"), ([SMALL], "toy:part")]
)
def test_recording_keeps_what_could_not_be_measured(gate, lines, pick):
    assert gate(lines, pick, "--record")[2] == RECORDED


def test_a_part_is_passed_to_its_script(gate):
    status, output, _ = gate(["import sys", "report(sys.argv[1], 1, 8)"], "toy:large")

    assert status == 0
    assert "1 held, 0 failed" in output
