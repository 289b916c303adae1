"""GACN, StackMFF and MCCSR-Net beside values from inside their authors' programs.

The reference images are easy, so a wrong layer can leave them almost unchanged.
"""

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data

import cases
import fusekit
from fusekit.errors import InputError
from fusekit.nn import tiling
from fusekit_learned.focus_steps import fixed_point_grays
from fusekit_learned.gacn import GACN
from fusekit_learned.mccsr import MCCSR
from fusekit_learned.networks import mccsr as mccsr_network
from fusekit_learned.networks import stackmff as stackmff_network
from fusekit_learned.networks import stackmff_unet
from fusekit_learned.stackmff import StackMFF
from plain_forms import plain_form

real_weights = pytest.mark.usefixtures("mirror")
PAIRS = ["focus_gray_odd", "focus_color"]


def stack_of(case):
    sources = cases.focus_triple() if case == "focus_triple" else cases.CASES[case]()[0]
    return np.stack([np.atleast_3d(source) for source in sources])


def hard_pair(height, width):
    """Two unrelated photographs, between which the decision goes to and fro."""
    return np.stack([photo()[:height, :width] for photo in (data.astronaut, data.coffee)])


@real_weights
@pytest.mark.parametrize(
    ("method", "case"),
    [(method, case) for method in ("gacn", "stackmff", "mccsr") for case in PAIRS]
    + [("stackmff", "focus_triple")],
)
def test_all_but_two_values_in_ten_thousand_are_the_authors(method, case, golden):
    reference = np.asarray(Image.open(golden / "methods" / method / f"{case}.png"))

    fused = fusekit.fuse(list(stack_of(case)), method, device="cpu")

    slack = 1 if method == "gacn" else 0
    assert np.mean(np.abs(fused.astype(int) - reference) > slack) <= 0.0002


@real_weights
@pytest.mark.parametrize(
    ("case", "wins", "mean"), [("focus_gray_odd", 9693, 0.49734), ("focus_color", 12231, 0.49828)]
)
def test_gacns_decision_and_weight_are_the_authors(case, wins, mean):
    decision, weight = GACN(device="cpu").compare(*stack_of(case) / np.float32(255))

    assert np.sum(decision > 0.5) == pytest.approx(wins, abs=5)
    assert weight.mean() == pytest.approx(mean, abs=0.001)


@real_weights
def test_gacns_calibration_shares_out_three_frames_as_the_authors_does():
    stack = stack_of("focus_triple") / np.float32(255)

    fused, focus_map = GACN(stacks="calibration", device="cpu").fuse_and_map(stack)

    assert np.bincount(focus_map.ravel()) == pytest.approx([24554, 43499, 6947], abs=5)
    assert np.array_equal(fused, np.choose(focus_map[..., None], stack))


@real_weights
def test_gacn_finds_every_frames_sharp_part_by_default():
    _, focus_map = GACN().fuse_and_map(stack_of("focus_triple") / np.float32(255))

    assert np.mean(focus_map == np.arange(300) // 100) > 0.95


@real_weights
@pytest.mark.parametrize(
    ("case", "features", "scores", "counts"),
    [
        ("focus_gray_odd", [0.0019, 0.0467], [7.0629, 7.1493], [9805, 9714]),
        ("focus_color", [0.1972, 0.2019], [7.8082, 7.8746], [12384, 12192]),
        (
            "focus_triple",
            [-0.4152, -0.4407, -0.3816],
            [3.8406, 4.3359, 3.8168],
            [25134, 24961, 24905],
        ),
    ],
)
def test_stackmffs_features_scores_and_map_are_the_authors(case, features, scores, counts):
    stack, fuser = stack_of(case), StackMFF(device="cpu")
    grays = torch.from_numpy(fixed_point_grays(stack, (9798, 19235, 3735))).permute(0, 3, 1, 2)
    network = fuser.network()

    cells = network.encode(grays)
    whole = tuple(slice(0, side) for side in cells[0].shape[2:])

    assert [network.unet.head(each).mean() for each in cells] == pytest.approx(features, abs=0.001)
    assert network.scores(cells, whole).mean(dim=(1, 2)) == pytest.approx(scores, abs=0.001)
    assert np.bincount(fuser.fuse_and_map(stack)[1].ravel()) == pytest.approx(counts, abs=5)


@real_weights
@pytest.mark.parametrize(
    ("case", "mean", "wins"), [("focus_gray_odd", -2.7833, 9534), ("focus_color", -3.8634, 12123)]
)
def test_mccsrs_scores_are_the_authors(case, mean, wins):
    scores = MCCSR(device="cpu").focus_scores(stack_of(case))

    assert scores.mean() == pytest.approx(mean, abs=0.001)
    assert np.sum(scores > 0) == pytest.approx(wins, abs=5)


@real_weights
@pytest.mark.parametrize("paused_pixels", [10**6, 0], ids=["kept", "recomputed"])
def test_gacns_tiles_leave_no_seam_in_a_hard_decision(paused_pixels, monkeypatch):
    monkeypatch.setattr(tiling, "_PAUSED_PIXELS", paused_pixels)
    pair = hard_pair(40, 512)

    fused = fusekit.fuse(list(pair), "gacn", device="cpu")

    assert np.mean(np.abs(fused.astype(int) - plain_form("gacn", "focus")(pair)) > 1) < 0.0002


@real_weights
def test_stackmffs_tiles_leave_no_seam_in_a_hard_decision(monkeypatch):
    monkeypatch.setattr(stackmff_network, "_TILE_CELLS", 20)
    monkeypatch.setattr(stackmff_unet, "_STEM_TILE_SIDE", 96)
    pair = hard_pair(270, 400)

    fused = fusekit.fuse(list(pair), "stackmff", device="cpu")

    assert np.mean(fused != plain_form("stackmff", "focus")(pair)) < 0.00005


@real_weights
def test_mccsrs_tiles_leave_no_seam_in_its_scores(monkeypatch):
    pair, fuser = hard_pair(24, 512), MCCSR(device="cpu")
    whole = fuser.focus_scores(pair)

    monkeypatch.setattr(mccsr_network, "_TILE_SIDE", 1)

    np.testing.assert_allclose(fuser.focus_scores(pair), whole, atol=0.01)


@real_weights
def test_stackmff_finds_the_sharp_half_of_an_image_too_small_for_the_release():
    sources, _ = cases.focus_pair(scene := data.coins()[40:90, 30:110])

    assert np.mean(fusekit.fuse(sources, "stackmff") == scene) > 0.95


def test_stackmff_refuses_a_thin_strip_that_mirroring_would_make_huge():
    with pytest.raises(InputError, match="70000x2"):
        fusekit.fuse([np.zeros((2, 70_000), np.uint8)] * 2, "stackmff")


@real_weights
@pytest.mark.parametrize("method", ["gacn", "stackmff", "mccsr"])
def test_the_low_bits_of_sixteen_bit_sources_are_kept(method):
    sources = [source * np.uint16(256) + np.uint16(77) for source in stack_of("focus_gray_odd")]

    assert np.mean(fusekit.fuse(sources, method) % 256 == 77) > 0.9


def test_fixed_point_grays_are_pillows():
    colors = np.random.default_rng(0).integers(256, size=(1, 300, 300, 3), dtype=np.uint8)

    grays = fixed_point_grays(colors, (19595, 38470, 7471))

    assert np.array_equal(np.rint(255 * grays[0, ..., 0]), Image.fromarray(colors[0]).convert("L"))
