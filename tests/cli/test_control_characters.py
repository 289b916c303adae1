"""Names and error texts are shown, and never obeyed, by a terminal or a Markdown viewer."""

import os
import re

import pytest

import fusekit
from fusekit.report.markdown import to_markdown
from fusekit.text import printable
from scenes import save_brackets

NAME, SHOWN = "a\x1b]0;b\x07\x9b\u202e", r"a\x1b]0;b\x07\x9b\u202e"


def assert_harmless(text):
    assert "x1b" in text
    assert not re.search("[\x1b\x07\x9b\u202e]", text)


def test_ordinary_names_stay_as_they_are():
    name = "café 東京 نامه\u200cها 👩\u200d🔬 C:\\x"

    assert printable(f"{name}\r\n\udce9{NAME}") == rf"{name}\r\n\udce9{SHOWN}"


def test_tables_spell_them_out():
    results = fusekit.run({NAME: "mean"}, "demo_exposure", metrics=["sd"], limit=1)

    for text in (str(results), to_markdown(results), results.to_latex()):
        assert_harmless(text)


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such file names")
def test_a_runs_progress_and_failures_spell_them_out(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("fusekit.harness.progress._SECONDS_BETWEEN_LOG_LINES", -1)
    data = save_brackets(tmp_path / NAME)
    (data / "gray").rename(data / NAME)
    (file := tmp_path / "bad.py").write_text(f"def bad(stack): raise ValueError({NAME!r})")
    words = ["--dataset", data, "--metric", "sd", "--workers", 0, "--out", tmp_path / "run"]

    result = cli("run", "--method", f"{file}:bad", *words)

    assert f"bad on {SHOWN} (0 s)" in result.stderr
    assert f"ValueError: {SHOWN}" in result.stderr
    assert_harmless(result.output)


@pytest.mark.parametrize("row", ["set,s,{},sd,2,ok", "set,{},m,sd,1,ok", "{},s,m,sd,1,ok"])
def test_compare_spells_them_out(cli, tmp_path, row):
    for file, line in {"old": "set,s,m,sd,1,ok", "new": row.format(NAME)}.items():
        (tmp_path / file).write_text(f"dataset,scene,method,metric,value,status\n{line}", "utf-8")

    assert_harmless(cli("compare", tmp_path / "old", tmp_path / "new").output)
