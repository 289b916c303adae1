"""Exports typeset in a two-column article, with nothing shrunk and nothing sticking out."""

import re
from dataclasses import replace

import numpy as np
import pytest

from fusekit.plugin_host.references import references
from fusekit.plugin_host.registry import installed
from fusekit.results.records import Score
from fusekit.results.scores import Scores
from latex import needs_latex, typeset

AWKWARD = [
    "[α--\\x] ≥ 50% & #1",
    "*W_{M}^2 $5",
    "a_very_long_file_name.py:network:weights=best_of_all",
]


@pytest.fixture
def mefb_of(results_of):
    """Make results on MEFB's 20 metrics, in which no two means print alike."""

    def make(methods, dataset="made"):
        results = results_of(**{method: [0.0] for method in methods})
        metrics = dict.fromkeys(installed().suites["mefb"].metrics, results.metrics["q"])
        scores = Scores(methods, results.scenes, metrics)
        for number, key in enumerate(scores):
            scores[key] = Score("ok", 1 + number / 10_000)
        facts = results.facts | {"dataset": dataset}
        return replace(results, facts=facts, metrics=metrics, scores=scores)

    return make


def test_names_stay_text(results_of):
    latex = results_of(**{"+<b>A&B_1%": [1.0], "[α--\\x]": [0.0]}).to_latex()

    assert r"+\textless{}b\textgreater{}A\&B\_1\% &" in latex
    assert r"{[}$\alpha$-{}-\textbackslash{}x{]} &" in latex


def test_a_narrow_table_takes_one_column_and_a_wide_one_both(results_of, mefb_of):
    assert r"\begin{table}" in results_of(a=[1.0]).to_latex()
    assert r"\begin{table*}" in mefb_of(list("abcdefg")).to_latex()


@pytest.mark.parametrize(
    ("methods", "wide", "corners"),
    [(6, "auto", ["Metric"]), (6, "split", 3 * ["Method"]), (16, "turn", 2 * ["Metric"])],
)
def test_twenty_metrics_are_turned_or_split(methods, wide, corners, mefb_of):
    latex = mefb_of([f"Method {n}" for n in range(methods)]).to_latex(wide=wide)

    assert re.findall(r"toprule\n(\w+)", latex) == corners


@needs_latex
@pytest.mark.parametrize(("options", "width"), [("twocolumn", 16.5), ("onecolumn", 12.1)])
def test_wide_and_long_tables_print_every_mean_once(options, width, mefb_of, tmp_path):
    few, many = mefb_of([*AWKWARD, "MWM-Net"]), mefb_of([*AWKWARD, *map(str, range(45))])
    tables = [
        few.to_latex(label="a", width=width, wide="turn", columns=["rank"]),
        few.to_latex(mefb_of(["MWM-Net"], "more"), label="b", width=width, wide="split"),
        many.to_latex(label="c", width=width),
    ]
    (tmp_path / "tables.tex").write_text("\\clearpage\n".join(tables), "utf-8")

    text = typeset(tmp_path, r"\input{tables}", options=options)

    printed = [round(10_000 * (float(each) - 1)) for each in re.findall(r"\b1\.\d{4}\b", text)]
    np.testing.assert_array_equal(np.bincount(printed), [4] * 20 + [3] * 60 + [1] * 880)
    assert "MEF-SSIM" in text
    assert "continued" in text


@needs_latex
def test_an_export_and_every_reference_typeset_from_another_folder(run, cli, tmp_path):
    figures = ["--figure", "panels", "--figure", "curves", "--scene", "pilot <i>#1 100%"]
    formats = ["--format", "latex", "--format", "bibtex", "--format", "pdf"]
    cli("report", run, "-o", tmp_path / "results", "--label", "tab:x", *figures, *formats)
    entries = {}
    for kind in ("method", "metric", "dataset", "suite"):
        for name in getattr(installed(), f"{kind}s"):
            entries |= references(kind, name)
    (tmp_path / "all.bib").write_text("\n".join(entries.values()))
    body = "".join(rf"\input{{results/{name}}}" for name in ("table", "figure", "curves"))

    text = typeset(
        tmp_path, rf"\ref{{tab:x}}\ref{{fig:x}}\ref{{fig:x-curves}}{body}", "results/references"
    )
    typeset(tmp_path, r"\nocite{*}", "all")

    assert "(a) Source 1" in text
    assert "Manjunath" in text
    assert (tmp_path / "article.bbl").read_text().count(r"\bibitem") == len(entries)
