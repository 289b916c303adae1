"""Fusing an infrared-visible pair: its roles, its colour and its demo set."""

import numpy as np
import pytest
import tifffile
from matplotlib import colormaps

import fusekit
from cases import INFRARED_CASES
from fusekit.plugin_host.registry import installed
from scenes import load, save

(INFRARED, VISIBLE), _ = INFRARED_CASES["infrared_color"]()


def tints(image):
    """R - G and B - G, which adding one amount to every channel leaves as they are."""
    return image[..., ::2].astype(int) - image[..., 1:2]


@pytest.mark.parametrize("method", [None, "dwt", "mst_sr"])
@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.6, 0.2)], ids=["gray", "false colour"])
def test_the_colour_is_the_visibles(method, tint):
    infrared = np.uint8(INFRARED[..., None] * tint)

    fused = fusekit.fuse([infrared, VISIBLE], method, "infrared")

    unclipped = ((fused > 0) & (fused < 255)).all(axis=2)
    assert unclipped.mean() > 0.8
    assert np.abs(tints(fused) - tints(VISIBLE))[unclipped].max() <= 1


def test_the_brightness_is_the_fusion_of_the_lumas():
    luma = VISIBLE @ [0.299, 0.587, 0.114]
    plane = 255 * fusekit.fuse([INFRARED / 255, luma / 255], "laplacian", "focus")

    fused = fusekit.fuse([INFRARED, VISIBLE], task="infrared")

    gaps = np.abs(fused - (VISIBLE + (plane - luma)[..., None]).clip(0, 255))
    assert np.quantile(gaps, 0.98) < 0.6  # The plane above was clipped before it got its colour.


def test_a_gray_visible_gives_a_gray_result():
    assert fusekit.fuse([INFRARED, VISIBLE[..., 1]], task="infrared").shape == INFRARED.shape


@pytest.mark.parametrize(
    ("infrared", "visible"),
    [
        ("IR1.png", "VIS1.png"),
        ("thermal/7.png", "rgb/7.png"),
        ("cropinfrared/7.png", "crop_LR_visible/7.png"),
        ("ir_vi/ir/7.png", "ir_vi/vi/7.png"),
    ],
)
def test_names_give_the_task_and_the_order(infrared, visible, cli, tmp_path):
    save(tmp_path / infrared, INFRARED)
    save(tmp_path / visible, VISIBLE)

    files = tmp_path / visible, tmp_path / infrared
    result = cli("fuse", *files, "-o", tmp_path / "out.png")

    assert "as an infrared-visible pair" in result.stderr
    expected = fusekit.fuse([INFRARED, VISIBLE], task="infrared")
    assert np.array_equal(load(tmp_path / "out.png"), expected)


@pytest.mark.parametrize(
    ("labels", "order"),
    [
        (["photo.png", "lwir.png"], [1, 0]),
        (["visible.png", "other.png"], [1, 0]),
        (["chair.png", "stair.png"], [0, 1]),
        (["ir/a.png", "ir/b.png"], [0, 1]),
    ],
)
def test_one_name_is_enough_for_the_order(labels, order):
    assert installed().tasks["infrared"].role_order(labels) == order


def test_the_task_is_never_guessed_from_pixels(tmp_path):
    (scene,) = installed().datasets["demo_infrared"].scenes(1)
    for name, image in zip("ab", scene.sources, strict=True):
        save(tmp_path / f"scene_{name}.png", image)

    assert fusekit.run("mean", tmp_path, metrics=["sd"], workers=0).facts["task"] != "infrared"


def test_a_run_takes_the_demo_set_and_the_default_suite():
    results = fusekit.run(["laplacian", "mean"], task="infrared", workers=0)

    assert (results.facts["dataset"], len(results.scenes)) == ("demo_infrared", 4)
    assert list(results.metrics) == ["en", "sd", "sf", "mi", "scd", "vif", "qabf", "ssim"]
    assert results.summary["laplacian"]["qabf"] > results.summary["mean"]["qabf"]


def fused_files(folder, *images, **options):
    files = [folder / f"{number}.tif" for number in range(len(images))]
    for file, image in zip(files, images, strict=True):
        tifffile.imwrite(file, image)
    return fusekit.fuse(files, task="infrared", **options)


@pytest.mark.parametrize("palette", ["gray", "inferno", "jet"])
@pytest.mark.parametrize("step", [1, -1], ids=["in order", "reversed"])
def test_files_with_no_such_names_are_ordered_by_their_colours(palette, step, tmp_path):
    pair = [colormaps[palette](INFRARED, bytes=True)[..., :3], VISIBLE]

    assert np.array_equal(fused_files(tmp_path, *pair[::step]), fusekit.fuse(pair, task="infrared"))


def test_false_colours_beside_a_gray_visible_stay_first(tmp_path):
    infrared = colormaps["inferno"](INFRARED, bytes=True)[..., :3]

    assert not tints(fused_files(tmp_path, infrared, VISIBLE[..., 1])).any()


def test_raw_counts_are_stretched_unless_balancing_is_off(tmp_path):
    infrared = INFRARED.copy()
    infrared[:2], infrared[-2:] = 0, 255
    counts = 7400 + 4 * infrared.astype(np.uint16)

    stretched, raw = (
        fused_files(tmp_path, counts, VISIBLE, balance=each) for each in (None, False)
    )

    expected = fusekit.fuse([257 * infrared.astype(np.uint16), VISIBLE], task="infrared")
    assert np.abs(stretched.astype(int) - expected).max() <= 1
    assert np.array_equal(raw, fusekit.fuse([counts, VISIBLE], task="infrared"))


def test_a_faint_8_bit_infrared_is_not_stretched_beside_a_16_bit_visible(tmp_path):
    pair = [INFRARED // 8 + 100, 257 * VISIBLE.astype(np.uint16)]

    assert np.array_equal(fused_files(tmp_path, *pair), fusekit.fuse(pair, task="infrared"))
