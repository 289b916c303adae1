"""The published tables, on the real data. ``tox -e papers`` runs these, and lets none skip."""

import json
import os

import pytest

import fusekit
from fusekit.fusion.loading import load_sources
from fusekit.plugin_host.registry import installed
from fusekit_metrics import mef_ssim

USERS_CACHE = os.environ.get("FUSEKIT_CACHE", "")
# No known form of these gives the rows of MFFW's table.
UNKNOWN_FORMS = ("qg_liu", "qy")
# MEF-SSIM as the MEFB benchmark published it, for Cave, House and Venice.
MEFB_PAIRS = {
    "dsift_ef": (0.94932, 0.94290, 0.94952),
    "fmmef": (0.98216, 0.95865, 0.98559),
    "mefaw": (0.97487, 0.96542, 0.97466),
    "pwa": (0.98172, 0.93259, 0.98199),
    "spd_mef": (0.96511, 0.94353, 0.90547),
}


@pytest.fixture(autouse=True)
def _real_data(request, monkeypatch):
    """Skip without a mirror. Where the data is required, fetch it as a run does, or fail."""
    if os.environ.get("FUSEKIT_REQUIRE_DATA"):
        monkeypatch.setenv("FUSEKIT_CACHE", USERS_CACHE)
    else:
        request.getfixturevalue("mirror")


@pytest.fixture
def published(golden):
    tables = json.loads((golden / "published.json").read_text())

    def row(table, name, without=()):
        cells = zip(tables[table]["metrics"], tables[table]["rows"][name], strict=True)
        return {metric: value for metric, value in cells if metric not in without}

    return row


def means(method, dataset, suite, metrics=(), workers=0):
    results = fusekit.run(method, dataset, suite=suite, metrics=metrics, workers=workers)
    assert results.failures == []
    return results.summary[method]


@pytest.mark.parametrize(
    ("method", "row"),
    [("dwt:wavelet=db2,levels=1,rule=max", "DWT"), ("ifcnn_mean:enhance=false", "IFCNN")],
)
def test_method_gives_its_row_of_transmefs_table(published, method, row):
    ours = means(method, "mefb", "transmef")

    assert ours == pytest.approx(published("transmef_table_1", row), abs=0.003)


def test_transmef_reaches_its_row(published):
    ours = means("transmef", "mefb", "transmef", workers=2)

    theirs = published("transmef_table_1", "TransMEF")
    assert [name for name in theirs if not ours[name] >= 0.995 * theirs[name]] == []


@pytest.mark.parametrize(
    ("method", "column", "unmatched"),
    [
        ("gfdf", "GFDF", ["qcb"]),
        ("mwgf", "MWGF", ["qcb"]),
        ("ifcnn_max", "IFCNN", []),
        ("sesf:release=2019", "SESF", ["qcb", "qsf"]),
    ],
)
def test_method_gives_its_column_of_mffws_table(published, method, column, unmatched):
    theirs = published("mffw_table_2", column, without=[*UNKNOWN_FORMS, *unmatched])

    assert means(method, "mffw2", "mffw", theirs) == pytest.approx(theirs, rel=0.001)


def test_a_slightly_wrong_method_misses_the_column(published):
    theirs = published("mffw_table_2", "GFDF", without=[*UNKNOWN_FORMS, "qcb"])

    assert means("gfdf:radius=4", "mffw2", "mffw", theirs) != pytest.approx(theirs, rel=0.001)


@pytest.mark.parametrize(("method", "column"), [("cnn", "CNN"), ("mmfnet", "MMFNet")])
def test_our_weights_reach_the_published_qcb(published, method, column):
    ours = means(method, "mffw2", "mffw", ["qcb"])

    assert ours["qcb"] >= 0.98 * published("mffw_table_2", column)["qcb"]


@pytest.mark.parametrize("method", MEFB_PAIRS)
def test_mef_ssim_on_real_pairs_is_mefbs(method):
    scenes = {scene.name: scene for scene in installed().datasets["mefb"].scenes()}
    pairs = [load_sources(scenes[name].sources).images for name in ("Cave", "House", "Venice")]

    scores = [mef_ssim(fusekit.fuse(pair, method), pair) for pair in pairs]

    assert scores == pytest.approx(MEFB_PAIRS[method], abs=1e-5)
