"""Scores against the field's MATLAB code. golden/metrics.json says where each value comes from."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.stats
from PIL import Image

from cases import CASES
from fusekit.metric import as_pictures
from fusekit_metrics import METRICS, mef_ssim, score

REFERENCE = json.loads((Path(__file__).parents[1] / "golden/metrics.json").read_text())
MFIFB = "xingchenzhang/MFIFB/a3cc5104613c97c58e9c9f9da9fd075bd72c12f8"
WATERLOO = "gbelouze/mva-imagerie-numerique/a033252d635926897f5cee75a6d2b45b4adb57ea"


def read(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def digest(image):
    return hashlib.sha256(image.tobytes()).hexdigest()[:16]


def assert_matches(entry, fused, sources):
    for color, values in entry["values"].items():
        expected = {
            name: pytest.approx(
                value, rel=REFERENCE["ids"][name]["rtol"], abs=REFERENCE["ids"][name]["atol"]
            )
            for name, value in values.items()
        }
        assert score(fused, sources, values, color) == expected, color


def test_every_metric_of_sources_has_a_reference():
    assert set(METRICS) == {*REFERENCE["ids"], "gt_psnr", "gt_ssim"}


@pytest.mark.parametrize("name", REFERENCE["cases"])
def test_synthetic_cases_match_the_reference(name):
    entry = REFERENCE["cases"][name]
    sources, fused = CASES[entry["case"]]()

    assert digest(fused) == entry["sha256_16"]["fused"]
    assert_matches(entry, fused, [sources[index] for index in entry["source_indices"]])


@pytest.mark.parametrize("name", REFERENCE["real"])
def test_published_results_match_the_reference(name, mirror):
    entry = REFERENCE["real"][name]
    fused, *sources = (read(mirror / MFIFB / path) for path in [entry["fused"], *entry["sources"]])
    if digest(fused) != entry["sha256_16"]["fused"]:
        pytest.skip("this JPEG decoder gives other pixels than the reference's")

    assert_matches(entry, fused, sources)


@pytest.mark.parametrize(
    ("row", "scene", "pearson", "spearman"),
    [
        (3, "Candle_hdr-projects.com", 0.951, 0.929),
        (7, "House_Tom Mertens09", 0.841, 0.857),
        (11, "Lighthouse_HDRsoft", 0.942, 0.881),
    ],
)
def test_mef_ssim_follows_the_waterloo_opinion_scores(row, scene, pearson, spearman, mirror):
    folder = mirror / WATERLOO / "data/MEFDatabase"
    opinions = scipy.io.loadmat(folder / "MOS.mat")["MOS"][row]
    names = scipy.io.loadmat(folder / "imgName.mat")["imgName"][row]
    frames = [read(path) for path in sorted((folder / "source" / scene).glob("*.png"))]
    _, sources = as_pictures(frames[0], frames)
    results = [as_pictures(read(folder / "fused" / name.item()), [])[0] for name in names]

    scores = [mef_ssim.metric.score(fused, sources) for fused in results]

    assert scipy.stats.pearsonr(scores, opinions).statistic == pytest.approx(pearson, abs=5e-4)
    assert scipy.stats.spearmanr(scores, opinions).statistic == pytest.approx(spearman, abs=5e-4)
