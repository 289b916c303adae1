import json
import re

import pytest

import fusekit
from fusekit.plugin_host.references import references
from fusekit.plugin_host.registry import Plugin, Registry, installed
from fusekit.report.markdown import to_markdown
from scenes import load, read_csv, save_brackets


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


@pytest.mark.parametrize(
    ("kind", "uncited"),
    [
        ("method", {"mean", "max", "layered", "refine"}),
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

    rows = r"\| Average \(published\) \| 50.25 \|\n\| Mean \| \d+\.\d\d \|\n\| Other \(published\)"
    assert re.search(rows, markdown("demo_exposure"))
    assert "50.25" not in (part := markdown("demo_exposure", limit=2))
    assert "all 5 scenes of demo_exposure, and this run has 2" in part
    assert "A paper" not in markdown(namesake)
    assert "A paper" not in markdown("demo_focus", limit=1)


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
        (["--inset", "0,0,9", "--inset", "0,0,8"], "2 insets for 1 scene"),
        (["--figure", "differences", "--against", "truth"], "no picture 'truth'"),
        (["--against", "1"], "is for --figure differences"),
        (["--figure", "curves", "--figure", "panels", "-o", "one.pdf"], "only one figure"),
        (["--decimals", "sd"], "neither a number nor like"),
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
