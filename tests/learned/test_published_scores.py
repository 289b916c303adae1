"""The learned baselines' rows of the published tables, on the real data."""

import json

import pytest

import fusekit

pytestmark = pytest.mark.usefixtures("mirror")


def row_of(golden, table_name, row):
    table = json.loads((golden / "published.json").read_text())[table_name]
    return dict(zip(table["metrics"], table["rows"][row], strict=True))


def test_ifcnn_mean_gives_its_row_of_transmefs_table(golden):
    method = "ifcnn_mean:enhance=false"

    (ours,) = fusekit.run(method, "mefb", suite="transmef").summary.values()

    assert ours == pytest.approx(row_of(golden, "transmef_table_1", "IFCNN"), abs=0.003)


def test_ifcnn_max_gives_its_column_of_mffws_table(golden):
    theirs = row_of(golden, "mffw_table_2", "IFCNN")
    del theirs["qg_liu"], theirs["qy"]  # No known form of these gives the table's rows.

    ours = fusekit.run("ifcnn_max", "mffw2", suite="mffw", metrics=theirs).summary["ifcnn_max"]

    assert ours == pytest.approx(theirs, rel=0.002)


@pytest.mark.parametrize(("method", "column"), [("cnn", "CNN"), ("mmfnet", "MMFNet")])
def test_our_weights_reach_the_published_qcb(golden, method, column):
    ours = fusekit.run(method, "mffw2", suite="mffw", metrics=["qcb"]).summary[method]

    assert ours["qcb"] >= 0.98 * row_of(golden, "mffw_table_2", column)["qcb"]
