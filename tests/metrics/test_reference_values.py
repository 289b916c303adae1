"""Scores against the field's MATLAB code. The files in golden/ say where each value comes from."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.stats
from PIL import Image
from skimage import data

from cases import CASES, INFRARED_CASES, average, brighten
from fusekit.metric import as_pictures
from fusekit_metrics import METRICS, mef_ssim, score

REFERENCE, MORE = (
    json.loads((Path(__file__).parents[1] / "golden" / name).read_text())
    for name in ("metrics.json", "more-metrics.json")
)
MEF_SSIM_D = "h4nwei/MEF-SSIMd/a6c197b4a35a0585208058d5d277ed14b13e190a"
MFIFB = "xingchenzhang/MFIFB/a3cc5104613c97c58e9c9f9da9fd075bd72c12f8"
WATERLOO = "gbelouze/mva-imagerie-numerique/a033252d635926897f5cee75a6d2b45b4adb57ea"


def read(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def digest(image):
    return hashlib.sha256(image.tobytes()).hexdigest()[:16]


def assert_matches(entry, fused, sources, reference=REFERENCE):
    tolerances = reference["ids"]
    for color, values in entry["values"].items():
        expected = {
            name: pytest.approx(value, rel=tolerances[name]["rtol"], abs=tolerances[name]["atol"])
            for name, value in values.items()
        }
        assert score(fused, sources, values, color) == expected, color


def test_every_metric_of_sources_has_a_reference():
    assert set(METRICS) == {*REFERENCE["ids"], *MORE["ids"], "gt_psnr", "gt_ssim"}


@pytest.mark.parametrize(
    ("reference", "name"), [(each, name) for each in (REFERENCE, MORE) for name in each["cases"]]
)
def test_synthetic_cases_match_the_reference(reference, name):
    entry = reference["cases"][name]
    sources, fused = (CASES | INFRARED_CASES)[entry["case"]]()

    assert digest(fused) == entry["sha256_16"]["fused"]
    assert_matches(entry, fused, [sources[index] for index in entry["source_indices"]], reference)


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize("name", MORE["photographs"])
def test_niqe_of_photographs_matches_the_reference(name):
    entry = MORE["photographs"][name]
    photo = getattr(data, entry["photograph"])()
    photo = brighten(photo) if "edit" in entry else photo

    assert digest(photo) == entry["sha256_16"]["fused"]
    assert_matches(entry, photo, [], MORE)


def test_a_scene_with_a_moving_horse_matches_the_reference(mirror):
    entry = MORE["real"]["horse"]
    sources = [read(mirror / MEF_SSIM_D / path) for path in entry["sources"]]

    assert_matches(entry, average(sources), sources, MORE)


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
