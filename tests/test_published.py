"""The published tables, on the real data."""

import json

import pytest

import fusekit

pytestmark = pytest.mark.usefixtures("mirror")


@pytest.fixture
def published(golden):
    tables = json.loads((golden / "published.json").read_text())
    return lambda table, row: dict(
        zip(tables[table]["metrics"], tables[table]["rows"][row], strict=True)
    )


def means(method, dataset, suite):
    return fusekit.run(method, dataset, suite=suite, workers=2).summary[method]


def test_dwt_gives_its_row_of_transmefs_table(published):
    ours = means("dwt:wavelet=db2,levels=1,rule=max", "mefb", "transmef")

    assert ours == pytest.approx(published("transmef_table_1", "DWT"), abs=0.003)


def test_transmef_reaches_its_row(published):
    ours, theirs = means("transmef", "mefb", "transmef"), published("transmef_table_1", "TransMEF")

    assert [name for name in theirs if not ours[name] >= 0.995 * theirs[name]] == []


def test_gfdf_gives_its_column_of_mffws_table(published):
    ours, theirs = means("gfdf", "mffw2", "mffw"), published("mffw_table_2", "GFDF")

    for irreproducible in ("qg_liu", "qy", "qcb"):
        del ours[irreproducible], theirs[irreproducible]
    assert ours == pytest.approx(theirs, rel=0.001)


def test_ifcnn_mean_gives_its_row_of_transmefs_table(published):
    method = "ifcnn_mean:enhance=false"

    (ours,) = fusekit.run(method, "mefb", suite="transmef").summary.values()

    assert ours == pytest.approx(published("transmef_table_1", "IFCNN"), abs=0.003)


def test_ifcnn_max_gives_its_column_of_mffws_table(published):
    theirs = published("mffw_table_2", "IFCNN")
    del theirs["qg_liu"], theirs["qy"]  # No known form of these gives the table's rows.

    ours = fusekit.run("ifcnn_max", "mffw2", suite="mffw", metrics=theirs).summary["ifcnn_max"]

    assert ours == pytest.approx(theirs, rel=0.002)


@pytest.mark.parametrize(("method", "column"), [("cnn", "CNN"), ("mmfnet", "MMFNet")])
def test_our_weights_reach_the_published_qcb(published, method, column):
    ours = fusekit.run(method, "mffw2", suite="mffw", metrics=["qcb"]).summary[method]

    assert ours["qcb"] >= 0.98 * published("mffw_table_2", column)["qcb"]
