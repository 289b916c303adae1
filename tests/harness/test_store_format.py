"""A run folder of format 1 must open in every later version. Never write it again."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import fusekit
from scenes import read_csv


@pytest.fixture
def old_run(tmp_path):
    return shutil.copytree(Path(__file__).parent / "run_format_1", tmp_path / "old")


def test_a_run_of_format_1_opens_whole(old_run, cli):
    results = fusekit.Results.load(old_run)

    written = {(r["method"], r["scene"], r["metric"]): r for r in read_csv(old_run / "scores.csv")}
    assert len(written) == 2 * 2 * 2
    assert {key: score.value for key, score in results.scores.items()} == {
        key: float(row["value"]) for key, row in written.items()
    }
    assert results.methods["dwt:levels=1"]["options"]["levels"] == 1
    assert results.facts["commands"][0]["versions"]["fusekit-imaging"] == "0.1.0"
    assert results.seconds("mean") > 0
    assert list(results.source_pictures("camera")) == ["Source 1", "Source 2", "Ground truth"]
    assert cli("report", old_run).exit_code == 0
    assert "Xydeas" in (old_run / "paper/references.bib").read_text()
    assert (old_run / "paper/figure.pdf").read_bytes().startswith(b"%PDF")


def test_a_later_format_is_refused(old_run):
    with closing(sqlite3.connect(old_run / "store.sqlite")) as store:
        store.execute("PRAGMA user_version = 2")

    with pytest.raises(fusekit.InputError, match="a later fusekit"):
        fusekit.Results.load(old_run)


def test_a_damaged_store_is_named(old_run):
    (old_run / "store.sqlite").write_bytes(b"not a database" * 100)

    with pytest.raises(fusekit.InputError, match="Cannot use the store"):
        fusekit.Results.load(old_run)
