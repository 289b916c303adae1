"""A rival's results that are cropped, or lack a scene."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

import fusekit
from cases import darken
from fusekit.harness.areas import CropFinder
from fusekit_metrics import gt_psnr, qabf
from scenes import load, save

PHOTO = data.astronaut()[50:203, 150:317]
SOURCES = [darken(PHOTO), PHOTO]
FUSED = fusekit.fuse(SOURCES, "mean")


def as_poor_jpeg(image):
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=50)
    return load(file)


@pytest.mark.parametrize("corner", [(0, 0), (12, 3), (25, 7)])
@pytest.mark.parametrize("saved", [np.copy, as_poor_jpeg, lambda crop: (crop[..., 1] / 255) ** 0.5])
def test_a_crop_is_found_to_the_pixel(corner, saved):
    crop = FUSED[corner[0] :, corner[1] :][:128, :160]

    assert CropFinder(SOURCES).locate(saved(crop), "it") == (*corner, 128, 160)


@pytest.mark.parametrize(
    "picture",
    [
        cv2.resize(FUSED, (160, 128)),
        cv2.resize(FUSED, (166, 153)),
        cv2.resize(FUSED, (167, 152)),
        FUSED[:128, :160][:, ::-1],
        np.full((128, 160), 90, np.uint8),
    ],
    ids=["resized", "a column less", "a row less", "mirrored", "flat"],
)
def test_what_is_no_crop_gets_no_place(picture):
    with pytest.raises(fusekit.InputError, match="it is no crop"):
        CropFinder(SOURCES).locate(picture, "it")


@pytest.mark.parametrize("period", [(5, 5), (1, 70)], ids=["tiles", "stripes"])
def test_a_pattern_that_fits_in_several_places_gets_none(period):
    cell = np.random.default_rng(0).integers(0, 256, period, np.uint8)
    scene = np.tile(cell, (70 // period[0], 70 // period[1]))

    with pytest.raises(fusekit.InputError, match="several places"):
        CropFinder([scene, scene]).locate(scene[:64, :64], "it")


def average(scene):
    dark, bright = (load(path).astype(int) for path in sorted(scene.iterdir()))
    return ((dark + bright) // 2).astype(np.uint8)


@pytest.fixture
def rival(brackets, tmp_path):
    """Save the scenes' averages, which are 72×64, cut to a window."""

    def make(label, window=np.s_[:], scenes=("cup", "gray", "pilot")):
        for name in scenes:
            save(tmp_path / label / f"{name}.png", average(brackets / name)[window])
        return {label: tmp_path / label}

    return make


def test_every_method_is_scored_where_all_crops_overlap(brackets, rival, out):
    scenes = [
        fusekit.Scene(each.name, sorted(each.iterdir()), truth=each / "2.png")
        for each in sorted(brackets.iterdir())
    ]
    rivals = rival("Centre", np.s_[:, 4:68]) | rival("Corner", np.s_[:56, :64]) | rival("Whole")

    results = fusekit.run(
        "mean", scenes, results=rivals, metrics=["qabf", "gt_psnr"], common=True, out=out
    )

    window = np.s_[:56, 4:64]
    fused, sources = average(brackets / "cup")[window], [load(p)[window] for p in scenes[0].sources]
    for label in results.methods:
        assert results.scores[label, "cup", "qabf"].value == qabf(fused, sources)
        assert results.scores[label, "cup", "gt_psnr"].value == gt_psnr(fused, sources[1:])
        np.testing.assert_array_equal(load(results.picture(label, "cup")), fused)
    np.testing.assert_array_equal(load(results.source_pictures("cup")["Source 1"]), sources[0])
    assert "at least 72% of each scene" in results.caveats[0]  # 56 × 60 of 64 × 72.
    assert fusekit.Results.load(out).notes == results.caveats


def test_the_refusal_names_the_option_which_then_fuses_nothing_again(brackets, rival, out, cli):
    folder = rival("Rival", np.s_[:, 8:], scenes=("cup", "pilot"))["Rival"]
    words = "run", "--dataset", brackets, "--metric", "sd", "--workers", 0, "--out", out

    refused = cli(*words, "--method", "mean", "--results", f"Rival={folder}")
    before = fusekit.Results.load(out)
    accepted = cli(*words, "--results", f"Rival={folder}", "--common")
    after = fusekit.Results.load(out)

    assert (refused.exit_code, accepted.exit_code) == (1, 0)
    assert refused.stderr.count("--common") == 3
    assert "Left out for lack of a result of Rival: gray (1 of 3 scenes)." in accepted.stdout
    assert after.fusions["mean", "cup"] == before.fusions["mean", "cup"]
    assert after.summary["mean"] == after.summary["Rival"]
    assert after.scores["mean", "cup", "sd"] != before.scores["mean", "cup", "sd"]
    assert cli("report", out).exit_code == 0


def test_later_commands_keep_the_area_or_go_back_to_the_whole(brackets, rival, out, tmp_path):
    def run(*methods, **options):
        return fusekit.run(methods, brackets, metrics=["sd"], **{"out": out, **options})

    run(results=rival("Rival", np.s_[8:], scenes=("cup", "pilot")), common=True)

    added = run("mean", common=True)
    assert added.summary["mean"] == added.summary["Rival"]
    whole = run("mean", out=tmp_path / "whole")
    with pytest.raises(fusekit.InputError, match="different areas"):
        fusekit.Results.load(out, tmp_path / "whole")

    back = run("mean")
    assert (back.summary["mean"], back.caveats) == (whole.summary["mean"], [])
    assert "--common" in back.failures[0]
    assert load(back.picture("mean", "cup")).shape == load(out / "sources/cup/1.png").shape
    assert load(back.picture("mean", "cup")).shape == (64, 72, 3)


def test_a_resized_or_larger_result_still_fails(brackets, rival):
    rivals = rival("Rival")
    save(rivals["Rival"] / "cup.png", cv2.resize(average(brackets / "cup"), (64, 64)))
    save(rivals["Rival"] / "gray.png", np.pad(average(brackets / "gray"), 4))

    results = fusekit.run("mean", brackets, results=rivals, metrics=["sd"], common=True)

    resized, larger = results.failures
    assert "cup.png is no crop of its scene" in resized
    assert larger.endswith("Nothing is resized.")
    assert not results.caveats


def test_results_with_nothing_in_common_are_refused(brackets, rival):
    apart = rival("Top", np.s_[:32]) | rival("Bottom", np.s_[32:])
    others = rival("A", scenes=["cup"]) | rival("B", scenes=["gray"])

    for rivals, message in ((apart, "share no pixel of cup"), (others, "no scene in common")):
        with pytest.raises(fusekit.InputError, match=message):
            fusekit.run([], brackets, results=rivals, common=True)
