import json
import re
import shutil
import subprocess

import numpy as np
import pytest

import fusekit
from fusekit.plugin_host.references import references
from fusekit.plugin_host.registry import Plugin, Registry, installed
from fusekit.report.figure import Box, draw_figure
from fusekit.report.markup import to_latex, to_markdown
from scenes import load, read_csv, save, save_brackets


def test_one_command_writes_everything_for_a_moved_run(run, cli, nasty):
    assert cli("report", run).exit_code == 0

    paper = run / "paper"
    assert read_csv(paper / "table.csv") == read_csv(run / "summary.csv")
    assert f"'{nasty}" in [row["method"] for row in read_csv(paper / "table.csv")]
    document = json.loads((paper / "results.json").read_text(), parse_constant=pytest.fail)
    assert document["summary"]["black"] == {"sd": 0, "cc": None, "lif": 0}
    assert len(document["scores"]) == 4 * 3 * 3
    assert r"+\<b\>A\&B_1% \</script\>\#\$^\~\\{\|\]\*" in (paper / "table.md").read_text()
    assert re.findall(r"@\w+\{(\w+)", (paper / "references.bib").read_text()) == [
        "li1995multisensor",
        "zhang2021benchmarking",
        "pearson1895note",
        "xu2020mffw",
    ]
    assert load(paper / "figure.png").shape[1] == 7 * 400


def test_the_best_and_the_second_are_marked(results_of):
    results = results_of("lower", a=[2.0], b=[-1.0], c=[3.0])

    assert to_latex(results).split("midrule\n")[1].splitlines()[:3] == [
        r"b & 1.00 & \textbf{$-$1.0000} & 1.000 \\",
        r"a & 2.00 & \underline{2.0000} & 1.000 \\",
        r"c & 3.00 & 3.0000 & 1.000 \\",
    ]
    assert "| b | 1.00 | **-1.0000** | 1.000 |\n| a | 2.00 | *2.0000* |" in to_markdown(results)


def test_names_stay_text_in_latex(results_of):
    latex = to_latex(results_of(**{"+<b>A&B_1%": [1.0], "[α--\\x]": [0.0]}))

    assert r"+\textless{}b\textgreater{}A\&B\_1\% &" in latex
    assert r"{[}$\alpha$-{}-\textbackslash{}x{]} &" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_typesets_the_table_and_every_reference(run, cli, tmp_path):
    cli("report", run, "-o", tmp_path / "table.tex")
    entries = {}
    for kind in ("method", "metric", "dataset", "suite"):
        for name in getattr(installed(), f"{kind}s"):
            entries |= references(kind, name)
    (tmp_path / "all.bib").write_text("\n".join(entries.values()))
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{table}"
        r"\nocite{*}\bibliographystyle{plain}\bibliography{all}\end{document}"
    )

    for command in ("pdflatex -halt-on-error", "bibtex", "pdflatex -halt-on-error"):
        subprocess.run([*command.split(), "paper"], cwd=tmp_path, check=True)

    assert (tmp_path / "paper.bbl").read_text().count(r"\bibitem") == len(entries)


@pytest.mark.parametrize(
    ("kind", "uncited"),
    [
        ("method", {"mean", "layered", "refine"}),
        ("metric", set()),
        ("dataset", {"demo_exposure", "demo_focus", "demo_infrared"}),
        ("suite", {"exposure", "focus"}),
    ],
)
def test_all_that_has_a_paper_has_a_reference(kind, uncited):
    catalog = getattr(installed(), f"{kind}s")

    assert {name for name in catalog if not references(kind, name)} == uncited


def test_a_third_party_gives_references_through_the_hook(tmp_path, monkeypatch):
    (tmp_path / "mine.bib").write_text(
        "@misc{me,\n  keywords = {method:a, metric:b},\n  title = {My {Way}},\n}\n"
    )
    hook = fusekit.hookimpl(lambda: [tmp_path / "absent.bib", tmp_path / "mine.bib"])
    (registry := Registry()).add(type("Hooks", (), {"register_references": hook}), Plugin("mine"))
    monkeypatch.setattr(installed(), "bibliographies", registry.bibliographies)

    assert references("metric", "b") == {"me": "@misc{me,\n  title = {My {Way}},\n}"}
    assert references("method", "b") == {}


def test_the_published_rows_are_the_papers(golden):
    papers = json.loads((golden / "published.json").read_text())
    expected = {
        ("transmef", "mefb"): papers["transmef_table_1"],
        ("mefb", "mefb"): papers["mefb"],
        ("mffw", "mffw2"): papers["mffw_table_2"],
        ("mffw", "mffw3"): papers["mffw_table_3"],
        ("vifb", "vifb"): json.loads((golden / "vifb.json").read_text()),
    }

    tables = {(s.name, t.dataset): t for s in installed().suites.values() for t in s.published}

    assert {key: (table.metrics, table.rows) for key, table in tables.items()} == {
        key: (paper["metrics"], paper["rows"]) for key, paper in expected.items()
    }
    named = {name for table in tables.values() for name in table.counterparts.values()}
    assert named <= set(installed().methods)


def test_published_rows_appear_only_beside_the_whole_of_their_data_set(tmp_path):
    paper = fusekit.PublishedTable(
        source="A paper",
        dataset="demo_exposure",
        scenes=5,
        metrics=["en", "sd"],
        rows={"Average": [7.0, 50.25], "Other": [6.0, 40.0]},
        counterparts={"Average": "mean"},
    )
    suite = fusekit.Suite(name="papers", summary="", metrics=("sd",), published=[paper])
    namesake = save_brackets(tmp_path / "demo_exposure")

    def markdown(dataset, **options):
        return to_markdown(fusekit.run("mean", dataset, suite=suite, **options))

    rows = r"\| Average \(published\) \| 50.25 \|\n\| mean \| \d+\.\d\d \|\n\| Other \(published\)"
    assert re.search(rows, markdown("demo_exposure"))
    assert "50.25" not in (part := markdown("demo_exposure", limit=2))
    assert "all 5 scenes of demo_exposure, and this run has 2" in part
    assert "A paper" not in markdown(namesake)
    assert "A paper" not in markdown("demo_focus", limit=1)


def test_the_figure_magnifies_the_same_square_of_every_picture(run, nasty):
    figure = draw_figure(fusekit.Results.load(run), ["cup"], Box(left=50, top=4, side=10))

    captions = [axes.texts[0].get_text() for axes in figure.axes]
    assert captions == ["Source 1", "Source 2", "mean", nasty, "black", "picky"]
    for axes in figure.axes:
        whole, inset = (each.images[0].get_array() for each in (axes, *axes.child_axes))
        np.testing.assert_array_equal(inset, whole[4:14, 50:60])
    np.testing.assert_array_equal(
        figure.axes[2].images[0].get_array(), load(run / "fused/mean/cup.png")
    )


def test_a_large_picture_is_shrunk_but_its_inset_is_not(tmp_path):
    stripes = np.tile(np.array([0, 200], np.uint8), (40, 3000))
    for name in "12":
        save(tmp_path / f"data/wide/{name}.png", stripes)
    results = fusekit.run("mean", tmp_path / "data", metrics="sd", out=tmp_path / "run")

    axes = draw_figure(results, box=Box(left=0, top=0, side=10)).axes[0]

    whole, inset = (each.images[0].get_array() for each in (axes, *axes.child_axes))
    assert 7 * 400 / 3 < whole.shape[1] < 3000
    assert (whole == 100).all()
    np.testing.assert_array_equal(inset, stripes[:10, :10])


def test_the_inset_goes_where_the_methods_differ(tmp_path):
    def speckled(stack):
        image = stack[0].copy()
        image[70:80:2, 20:30] = 1
        return image

    for name in "12":
        save(tmp_path / f"data/flat/{name}.png", np.zeros((100, 150), np.uint8))
    results = fusekit.run(["mean", speckled], tmp_path / "data", metrics="sd", out=tmp_path / "run")

    box = draw_figure(results).axes[0].patches[0].get_bbox()

    assert box.contains(20, 70)
    assert box.contains(30, 79)


def test_a_users_file_is_not_replaced_unasked(run, cli, tmp_path):
    (mine := tmp_path / "references.bib").write_text("mine")

    refused = cli("report", run, "-o", tmp_path)

    assert (refused.exit_code, mine.read_text()) == (1, "mine")
    assert not (tmp_path / "table.tex").exists()
    assert cli("report", run, "-o", mine, "--overwrite").exit_code == 0
    assert "@article" in mine.read_text()


def test_an_export_is_renewed_until_it_is_edited(run, cli):
    words = "report", run, "--format", "latex", "--format", "csv"
    cli(*words)

    assert cli(*words, "--method", "black").exit_code == 0
    assert len(read_csv(run / "paper/table.csv")) == 1
    (run / "paper/table.tex").write_text("polished")
    assert "table.tex would be lost" in cli(*words).stderr


def test_one_text_format_is_printed_for_the_chosen_rows_and_columns(run, cli):
    words = "--format", "csv", "--method", "black", "--metric", "lif", "--metric", "sd"

    assert cli("report", run, *words).stdout.split() == ["method,lif,sd", "black,0.0,0.0"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--method", "absent"], "no method 'absent'"),
        (["--scene", "absent"], "no scene 'absent'"),
        (["--inset", "1,2"], "three whole numbers"),
        (["--inset", "70,0,10", "--format", "png"], "reaches outside"),
        (["--format", "latex", "-o", "table.md"], "can hold only markdown"),
        (["no/where"], "not a run folder"),
    ],
)
def test_a_mistake_is_named(words, message, run, cli):
    result = cli("report", run, *words)

    assert result.exit_code != 0
    assert message in result.stderr


def test_results_show_in_a_notebook_and_convert_to_a_data_frame(run):
    pandas = pytest.importorskip("pandas")
    results = fusekit.Results.load(run)

    frame = results.to_dataframe()

    written = pandas.read_csv(run / "scores.csv")
    pandas.testing.assert_frame_equal(frame.drop(columns="method"), written.drop(columns="method"))
    assert "+&lt;b&gt;A&amp;B_1%" in results._repr_html_()
    assert "ZeroDivisionError" in results._repr_html_()
