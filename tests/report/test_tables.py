"""What a paper's table says, in every format."""

import json
import math
import re
from dataclasses import replace

import pytest

import fusekit
from fusekit.report.markdown import to_markdown
from fusekit.report.page import to_html
from fusekit.report.style import Style
from fusekit.results.records import Score
from scenes import load, read_csv, save, save_brackets


def lines(markdown):
    """Return the cells of a Markdown table, without the line of alignments."""
    rows = [line[2:-2].split(" | ") for line in markdown.splitlines() if line.startswith("| ")]
    return [rows[0], *rows[2:]]


def on(dataset, results):
    return replace(results, facts=results.facts | {"dataset": dataset})


def test_the_best_and_the_second_are_marked(results_of):
    results = results_of("lower", a=[2.0], b=[-1.0], c=[3.0])

    assert results.to_latex().split("midrule\n")[1].splitlines()[:3] == [
        r"b & \textbf{$-$1.0000} \\",
        r"a & \underline{2.0000} \\",
        r"c & 3.0000 \\",
    ]
    assert "| b | **-1.0000** |\n| a | *2.0000* |" in to_markdown(results)


def test_means_that_print_alike_share_their_mark(results_of):
    results = results_of(a=[0.504], b=[0.501], c=[0.4], d=[-0.001])

    cells = [cell for _, cell in lines(to_markdown(results, style=Style(decimals=2)))[1:]]

    assert cells == ["**0.50**", "**0.50**", "*0.40*", "0.00"]


@pytest.mark.parametrize(
    ("score", "text"),
    [(7.12346, "7.1235"), (34.126, "34.13"), (1234.56, "1234.6"), (math.inf, "∞")],
)
def test_large_scores_get_fewer_decimals(score, text, results_of):
    assert lines(to_markdown(results_of(a=[score])))[1] == ["a", text]


def test_data_sets_stand_side_by_side_each_with_its_own_best(results_of):
    first = on("one", results_of(a=[1.0], b=[2.0], c=[3.0]))
    second = on("two", results_of(a=[9.0, 7.0], c=[4.0, 4.0]))

    markdown = to_markdown(first, second, style=Style(columns=["rank"]))

    assert "Mean scores on one (1 scene, suite up) and two (2 scenes, suite up)" in markdown
    assert lines(markdown) == [
        ["Method", "one<br>q ↑", "one<br>Rank", "two<br>q ↑", "two<br>Rank"],
        ["c", "**3.0000**", "1.00", "*4.0000*", "2.00"],
        ["b", "*2.0000*", "2.00", "-", "-"],
        ["a", "1.0000", "3.00", "**8.0000**", "1.00"],
    ]
    assert r" & \multicolumn{1}{c}{one} & \multicolumn{1}{c}{two} \\" in first.to_latex(second)


def test_cost_columns_stand_once_and_show_small_numbers(results_of):
    results = results_of(net=[3.0], large=[2.0], plain=[1.0])
    results.methods["large"]["parameters"] = 19_000_000
    results.methods["net"].update(parameters=4_200, multiply_adds=31_500_000_000)
    style = Style(columns=["multiply-adds", "seconds", "parameters"], decimals={"seconds": 1})

    head, net, _, plain = lines(to_markdown(results, on("two", results), style=style))

    assert head[-3:] == ["two<br>Time (s)", "Params (M)", "MACs (G)"]
    assert (net[-3:], plain[-3:]) == (["1.0", "0.0042", "31.50"], ["1.0", "-", "-"])


def test_a_method_with_a_network_for_each_data_set_shows_both_sizes(results_of):
    small, large = results_of(net=[1.0]), on("two", results_of(net=[1.0]))
    small.methods["net"]["parameters"], large.methods["net"]["parameters"] = 10**6, 10**7

    _, row = lines(to_markdown(small, large, style=Style(columns=["parameters"])))

    assert row == ["net", "1.0000", "1.00", "1.0000", "10.00"]


@pytest.mark.parametrize(
    ("show", "marked"),
    [
        (str, ["again†", "seen‡", "made§"]),
        (to_markdown, ["again†", "seen‡", "made§"]),
        (fusekit.Results._repr_html_, ["again<sup>†", "seen<sup>‡", "made§"]),
        (
            fusekit.Results.to_latex,
            [
                r"again\textsuperscript{$\dagger$}",
                r"seen\textsuperscript{$\ddagger$}",
                r"made\textsuperscript{$\mathsection$}",
            ],
        ),
    ],
)
def test_every_table_tells_what_makes_a_comparison_unequal(show, marked, results_of):
    fair, results = (results_of(again=[3.0], seen=[2.0], other=[1.0]) for _ in range(2))
    results.methods["again"]["retrained"] = True
    results.methods["seen"]["trained_on"] = ["made"]
    results.methods["other"]["trained_on"] = ["elsewhere"]
    results.scenes["s0"]["area"] = {"share": 0.96}
    notes = ["weights retrained", "Trained on scenes of made", "at least 96"]

    text = re.sub("(?m)^%.*", "", show(results))

    assert [each for each in marked + notes if each not in text] == []
    assert [each for each in marked + notes if each in show(fair)] == []
    assert not re.search(r"other(‡|<sup>|\\textsuper)", text)


def test_the_page_marks_its_leaderboard(results_of, tmp_path):
    results = results_of(seen=[2.0], other=[1.0])
    results.methods["seen"]["trained_on"] = ["made"]

    assert "‡ Trained on scenes of made" in to_html(results, tmp_path)


def test_a_joint_table_says_on_which_data_set_a_method_was_trained(results_of):
    results = results_of(seen=[2.0], other=[1.0])
    results.methods["seen"]["trained_on"] = ["two"]

    assert "‡ Trained on scenes of two (seen)," in to_markdown(results, on("two", results))


def test_a_mean_over_some_scenes_is_marked_in_print(results_of):
    results = results_of(a=[1.0, 3.0, 0.0])
    results.scores["a", "s2", "q"] = Score("not_applicable")

    latex = results.to_latex()

    assert r"q\textsuperscript{(a)}" in latex
    assert "\n\\textsuperscript{(a)}Over the 2 of 3 scenes to which" in latex


@pytest.mark.parametrize(
    ("style", "message"),
    [
        ({"label": "tab:a}b"}, "cannot use the label"),
        ({"columns": "rank"}, "List any of rank"),
        ({"decimals": {"absent": 2}}, "no column 'absent'"),
        ({"decimals": -1}, "-1 decimals"),
        ({"wide": "shrink"}, "one of auto"),
        ({"width": 0.9}, "0.9 cm"),
    ],
)
def test_a_wrong_style_is_named(style, message, results_of):
    with pytest.raises(fusekit.InputError, match=message):
        results_of(a=[1.0]).to_latex(**style)


@pytest.fixture(scope="module")
def namesakes(tmp_path_factory):
    """Runs on two folders that are both called "test", and a further run on the first."""
    home = tmp_path_factory.mktemp("namesakes")
    first, second = save_brackets(home / "a/test"), save_brackets(home / "b/test")
    for path in second.glob("*/*.png"):
        save(path, load(path)[::-1])
    runs = {"A": (["mean", "Ours=gff"], first), "B": (["mean"], second), "C": (["dwt"], first)}
    for name, (methods, data) in runs.items():
        fusekit.run(methods, data, metrics=["qabf", "sd"], limit=1, out=home / name)
    return [home / name for name in runs]


def test_the_command_merges_a_data_sets_runs_and_keeps_namesakes_apart(namesakes, cli):
    head, *rows = lines(
        cli("report", *namesakes, "--format", "markdown", "--metric", "qabf").stdout
    )

    assert head == ["Method", *(f"test ({each})<br>Q<sup>AB/F</sup> ↑" for each in "AB")]
    assert [(name, second == "-") for name, _, second in rows] == [
        ("Mean", False),
        ("Ours", True),
        ("DWT", True),
    ]


def test_the_command_passes_on_every_choice(namesakes, cli):
    words = ["--method", "dwt", "--method", "mean", "--decimals", 3, "--decimals", "sd=0"]
    words += ["--caption", "50% of it?", "--label", "tab:main", "--column", "rank"]

    latex = cli("report", *namesakes, "--format", "latex", *words).stdout

    assert "\\caption{50\\% of it?}\n\\label{tab:main}" in latex
    dwt, mean = (
        re.sub(r"\\(textbf|underline)|[{}]", "", latex).split("midrule\n")[-1].splitlines()[:2]
    )
    assert re.fullmatch(
        r"DWT~\\citeli1995multisensor & 0\.\d{3} & \d+ & \d\.\d\d( & --){3} ..", dwt
    )
    assert mean.startswith("Mean & ")
    assert "cite" not in cli("report", *namesakes, "--format", "latex", "--no-cite").stdout


def test_every_format_holds_several_data_sets(namesakes, cli, tmp_path):
    assert cli("report", *namesakes, "-o", tmp_path).exit_code == 0

    rows = [(row["dataset"], row["method"]) for row in read_csv(tmp_path / "table.csv")]
    assert sorted(rows)[2:] == [("test (A)", "mean"), ("test (B)", "mean")]
    documents = json.loads((tmp_path / "results.json").read_text())["datasets"]
    assert [list(each["summary"]) for each in documents] == [["mean", "Ours", "dwt"], ["mean"]]
    links = re.findall(r'<a href="(.*?)">(.*?)<', (tmp_path / "report.html").read_text())
    assert links == [("report-1.html", "test (A)"), ("report-2.html", "test (B)")]
    assert "/B/fused/mean/cup.png" in (tmp_path / "report-2.html").read_text()
