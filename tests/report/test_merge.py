import pytest

import fusekit
from scenes import load, save, save_brackets


@pytest.fixture
def data(tmp_path):
    return save_brackets(tmp_path / "data")


@pytest.fixture
def run_as(data, tmp_path):
    def make(name, methods, metrics="sd", **options):
        return fusekit.run(methods, data, metrics=metrics, out=tmp_path / name, **options).folder

    return make


def test_merged_runs_give_the_table_of_one_run(run_as, data):
    parts = (
        run_as("a", "mean", limit=1),
        run_as("b", ["dwt", "mean"]),
        run_as("c", ["mean", "dwt"], "en"),
    )

    merged = fusekit.Results.load(*parts)

    assert merged.summary == fusekit.run(["mean", "dwt"], data, metrics=["sd", "en"]).summary
    assert merged.picture("mean", "gray") == parts[1] / "fused/mean/gray.png"


def test_different_methods_of_one_label_keep_a_row_each(run_as):
    first, second = run_as("old", {"ours": "mean"}), run_as("new", {"ours": "dwt"})

    merged = fusekit.Results.load(first, second)

    assert merged.summary == {
        "ours": fusekit.Results.load(first).summary["ours"],
        "ours (new)": fusekit.Results.load(second).summary["ours"],
    }


def test_a_method_on_fewer_scenes_gets_no_mean(run_as):
    merged = fusekit.Results.load(run_as("a", "mean", limit=2), run_as("b", "dwt"))

    assert merged.notes == ["Every metric of mean: no mean: not run on 1 of 3 scenes."]


def test_runs_that_do_not_compare_are_refused(run_as, data):
    first, other_suite = run_as("a", "mean"), run_as("b", "mean", suite="transmef")
    save(data / "cup/2.png", load(data / "cup/2.png") // 2)

    with pytest.raises(fusekit.InputError, match="the suite exposure, the other transmef"):
        fusekit.Results.load(first, other_suite)
    with pytest.raises(fusekit.InputError, match="images of the scene cup differ"):
        fusekit.Results.load(first, run_as("c", "dwt"))
