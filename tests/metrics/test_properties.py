"""What holds for every metric: range, identity, source order, degenerate and awkward sizes."""

import math

import numpy as np
import pytest
from skimage import data
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import fusekit_metrics
from cases import exposure_pair, focus_pair
from fusekit.errors import NotApplicableError
from fusekit.metric import as_pictures
from fusekit_metrics import (
    METRICS,
    _mef_ssim,
    _niqe,
    _phase,
    _tiles,
    gt_psnr,
    gt_ssim,
    mef_ssim_d,
    ms_ssim,
    niqe,
    qp,
    score,
    viff,
)

every_metric = pytest.mark.parametrize("name", METRICS)


@pytest.fixture(autouse=True)
def _stand_in_for_the_niqe_model(monkeypatch):
    """These properties hold under any model, and the authors' is a download."""
    monkeypatch.setattr(_niqe, "_pristine_model", lambda: (np.zeros(36), np.eye(36)))


def scored(name, fused, sources):
    sources = sources[:1] if METRICS[name].sources == "truth" else sources
    return getattr(fusekit_metrics, name)(fused, sources)


def noise(shape, count, seed=0):
    return list(np.random.default_rng(seed).integers(0, 256, (count, *shape), np.uint8))


def photo(name, seed):
    """A crop of random size and place that is large enough for the metric."""
    random = np.random.default_rng(seed)
    height, width = max(METRICS[name].min_side, 40) + random.integers(0, 30, 2)
    top, left = random.integers(60, 280, 2)
    return data.camera()[top : top + height, left : left + width]


def in_bounds(name, value):
    low, high = METRICS[name].bounds
    return low - 1e-9 <= value <= high + 1e-9


@every_metric
def test_scores_lie_in_the_declared_range(name):
    for seed in range(4):
        image = photo(name, seed)
        a, b, unrelated = noise(image.shape, 3, seed)
        cases = [exposure_pair(image), focus_pair(image), ([a, b], unrelated), ([a, a // 2], ~a)]
        for sources, fused in cases:
            has_no_still_patch = name == "mef_ssim_d" and sources[1] is b
            assert has_no_still_patch or in_bounds(name, scored(name, fused, sources))


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, 1) for name in ("cc", "fmi", "fmi_wavelet", "gt_ssim", "ms_ssim", "ssim", "viff")),
        *((name, 1) for name in ("mef_ssim", "qc", "qc_mefb", "qcb", "qw", "qw_mefb", "qy")),
        *((name, 0) for name in ("ce", "nabf", "qcv", "qsf")),
        *((name, math.inf) for name in ("gt_psnr", "psnr", "psnr_mefb")),
        *((name, 2) for name in ("nmi", "ssim_vifb", "vif")),
        ("mef_ssim_d", 1),
        ("rmse_vifb", 0),
        ("qabf", 0.9994 * sigmoid(15 * 0.5) * 0.9879 * sigmoid(22 * 0.2)),
        ("qg", sigmoid(10 * 0.5) * sigmoid(20 * 0.25)),
    ],
)
def test_an_image_fused_from_copies_of_itself_gets_the_perfect_score(name, expected):
    image = photo(name, seed=5)

    assert scored(name, image, [image, image]) == pytest.approx(expected, rel=1e-6, abs=1e-9)


# By definition, viff depends on the order where two gains tie.
@pytest.mark.parametrize(
    "name",
    [name for name in METRICS if METRICS[name].sources in ("any", "pair") and name != "viff"],
)
def test_source_order_does_not_matter(name):
    sources, fused = exposure_pair(photo(name, seed=6))
    if METRICS[name].sources == "any":
        sources.append(np.flipud(fused))

    assert scored(name, fused, sources[::-1]) == pytest.approx(scored(name, fused, sources))


def test_viff_takes_the_later_source_where_gains_tie():
    (textured,) = noise((48, 48), 1)
    flat = np.zeros_like(textured)  # As the fused image, it makes every gain 0.

    assert viff(flat, [textured, flat]) == pytest.approx(1)
    assert viff(flat, [flat, textured]) == pytest.approx(0, abs=1e-3)


@every_metric
@pytest.mark.parametrize("extra", [(0, 0), (0, 1), (1, 0), (3, 258)])
def test_the_smallest_side_can_be_scored(name, extra):
    fused, *sources = noise(np.add(METRICS[name].min_side, extra), 3)

    value = scored(name, fused, sources)

    # So few pixels can leave no entropy, salient pixel or still patch to divide by.
    may_be_undefined = name in ("nmi", "te_liu", "qp", "mef_ssim_d")
    assert in_bounds(name, value) or (math.isnan(value) and may_be_undefined)


@pytest.mark.parametrize("name", [name for name in METRICS if METRICS[name].min_side > 1])
def test_one_pixel_less_is_not_applicable(name):
    side = METRICS[name].min_side
    fused, *sources = noise((side + 5, side - 1), 3)

    with pytest.raises(NotApplicableError, match=f"{name} needs at least {side} pixels"):
        scored(name, fused, sources)


@pytest.mark.parametrize("level", [0, 77, 255])
def test_constant_images_score_nan_exactly_where_a_denominator_is_zero(level):
    flat = np.full((193, 197), level, np.uint8)
    undefined = {"cc", "niqe", "nmi", "qc_mefb", "qcb", "qcv", "qp", "qsf", "scd", "te_liu", "vif"}
    if level == 0:  # Any other level makes an edge against the zero border.
        undefined.add("qabf")

    assert {name for name in METRICS if math.isnan(scored(name, flat, [flat, flat]))} == undefined


def test_qp_needs_features_in_the_fused_image_but_in_only_one_source():
    image = photo("qp", seed=7)
    white = np.full_like(image, 255)

    assert math.isnan(qp(white, [image, image]))
    assert qp(image, [white, image]) == pytest.approx(qp(image, [image, image]))


def test_rounding_noise_in_flat_windows_is_never_taken_for_signal():
    for level in range(256):
        flat = np.full((41, 41), level, np.uint8)

        scores = score(flat, [flat, flat], ["viff", "qy", "qc"])

        assert scores == pytest.approx({"viff": 1, "qy": 1, "qc": 1}, abs=1e-12)


@every_metric
def test_scores_do_not_depend_on_the_tile_size(name, monkeypatch):
    sources, fused = exposure_pair(photo(name, seed=8))
    expected = scored(name, fused, sources)
    monkeypatch.setattr(_tiles, "_TILE_SHAPE", (16, 32))

    assert scored(name, fused, sources) == pytest.approx(expected, rel=1e-9)


def test_sources_that_served_another_method_give_the_same_scores():
    sources, first = exposure_pair(data.astronaut()[:192, 150:346])
    second = np.flipud(first)
    names = [name for name in METRICS if METRICS[name].sources != "truth"]
    first_picture, shared = as_pictures(first, sources)
    second_picture, _ = as_pictures(second, [])
    for name in names:
        METRICS[name].score(first_picture, shared)

    reused = {name: METRICS[name].score(second_picture, shared) for name in names}

    assert reused == {name: scored(name, second, sources) for name in names}


def test_scores_against_ground_truth_agree_with_scikit_image():
    truth = data.camera()[100:301, 50:383]
    _, fused = focus_pair(truth)
    similarity = structural_similarity(
        truth, fused, gaussian_weights=True, sigma=1.5, use_sample_covariance=False
    )

    assert gt_ssim(fused, [truth]) == pytest.approx(similarity, rel=1e-10)
    assert gt_psnr(fused, [truth]) == pytest.approx(peak_signal_noise_ratio(truth, fused))


def test_ms_ssim_compares_brightness_at_the_coarsest_scale_only():
    dark, bright = np.full((2, 177, 190), [[[50]], [[200]]], np.uint8)
    luminance = (2 * 50 * 200 + 6.5025) / (50**2 + 200**2 + 6.5025)

    assert ms_ssim(dark, [bright, bright]) == pytest.approx(luminance**0.1333)


@pytest.mark.parametrize("cancels", [False, True])
def test_mef_ssim_of_a_long_stack_is_the_same_from_patches_as_from_moments(monkeypatch, cancels):
    photo = data.camera()[60:170, 100:400]
    gains = np.geomspace(0.01, 30, 14)  # From nearly black to mostly clipped.
    stack = (
        [photo, 255 - photo] * 7 if cancels else [np.uint8((photo * g).clip(0, 255)) for g in gains]
    )
    from_patches = scored("mef_ssim", photo, stack)
    monkeypatch.setattr(_mef_ssim, "_MOST_SOURCES_IN_PAIRS", len(stack))

    assert from_patches == pytest.approx(scored("mef_ssim", photo, stack), abs=1e-9)


def test_mef_ssim_d_is_undefined_where_everything_moves():
    fused, *sources = noise((40, 40), 3)

    assert math.isnan(mef_ssim_d(fused, sources))


def test_mef_ssim_d_prefers_one_subject_to_its_ghost():
    first = data.camera()[100:260, 100:340]
    second = first.copy()
    second[40:120, 60:160] = data.brick()[:80, :100]

    single, ghost = (
        mef_ssim_d(each, [first, second]) for each in (second, first // 2 + second // 2)
    )

    assert single > ghost


def test_mef_ssim_d_of_a_long_stack_is_the_same_from_patches_as_from_moments(monkeypatch):
    photo = data.camera()[60:130, 100:200]
    stack = [np.uint8((photo * gain).clip(0, 255)) for gain in (0.2, 1, 4)]
    stack[0][:30, :40] = data.grass()[:30, :40]
    from_moments = mef_ssim_d(photo, stack)
    monkeypatch.setattr(_mef_ssim, "_MOST_SOURCES_IN_PAIRS", 2)

    assert mef_ssim_d(photo, stack) == pytest.approx(from_moments, abs=1e-9)


def test_niqe_needs_detail_in_two_blocks():
    image = np.zeros((192, 192), np.uint8)
    image[10:80, 10:80] = data.gravel()[:70, :70]
    in_one = niqe(image)
    image[110:180, 110:180] = data.brick()[:70, :70]

    assert math.isnan(in_one)
    assert niqe(image) > 0


@pytest.mark.parametrize(
    ("limits", "tolerance"),
    [({"_MOST_WHOLE_PIXELS": 0, "_STRIP_PIXELS": 4000}, 1e-12), ({"_MOST_DOUBLE_PIXELS": 0}, 1e-4)],
    ids=["in strips", "in single precision"],
)
def test_qp_of_a_large_image_is_that_of_a_small_one(limits, tolerance, monkeypatch):
    sources, fused = exposure_pair(data.camera()[100:227, 150:301])
    expected = qp(fused, sources)
    for name, value in limits.items():
        monkeypatch.setattr(_phase, name, value)

    assert qp(fused, sources) == pytest.approx(expected, rel=tolerance)
