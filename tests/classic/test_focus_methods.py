"""What the reference images do not cover: maps, options, precision and the repaired cases."""

import numpy as np
import pytest
import skimage.morphology
from numpy.lib.stride_tricks import sliding_window_view
from skimage import data

import fusekit
from cases import CASES, box_blur, focus_pair
from fusekit.fusion.apply import apply_fuser
from fusekit_classic import focus
from fusekit_classic.focus._lines import thin, watershed_lines

QUICK_CSR = focus.Csr(max_iterations=10)
MAP_MAKERS = [focus.Bf(), focus.Brw(), QUICK_CSR, focus.Dsift(), focus.Gfdf(), focus.Mwgf()]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)


def name_of(fuser):
    return fuser.name


@pytest.mark.parametrize("sharp_on_the_left", [0, 1])
@pytest.mark.parametrize("fuser", MAP_MAKERS, ids=name_of)
def test_the_focus_map_names_the_sharp_source(fuser, sharp_on_the_left):
    sources, _ = focus_pair(noise(96, 160, 3))

    focus_map = apply_fuser(fuser, sources[::-1] if sharp_on_the_left else sources).focus_map

    assert np.mean(focus_map[:, :64] == sharp_on_the_left) > 0.99
    assert np.mean(focus_map[:, 96:] != sharp_on_the_left) > 0.99


@pytest.mark.parametrize("fuser", [*MAP_MAKERS, focus.Cbf(), focus.MstSr()], ids=name_of)
def test_the_result_does_not_depend_on_the_thread_count(fuser, monkeypatch):
    sources, _ = focus_pair(data.camera()[:400])
    results = []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(apply_fuser(fuser, sources).image)

    assert np.array_equal(*results)


@pytest.mark.parametrize("dtype", [np.uint16, np.float32, np.float64])
def test_gfdf_keeps_the_precision_of_deep_sources(dtype):
    low_bits = np.random.default_rng(1).random((64, 200, 3))
    levels = [(source + low_bits) / 256 for source in focus_pair(noise(64, 200, 3))[0]]
    left, right = ((image * (65535 if dtype is np.uint16 else 1)).astype(dtype) for image in levels)

    fused = fusekit.fuse([left, right], "gfdf")

    tolerance = {"rtol": 0, "atol": 1e-6}
    assert fused.dtype == dtype
    np.testing.assert_allclose(fused[:, :80], left[:, :80], **tolerance)
    np.testing.assert_allclose(fused[:, 120:], right[:, 120:], **tolerance)


def test_gfdf_shows_no_trace_of_its_tiles():
    """Where every row of the sources is the same, every row of the result must be."""
    sources = [np.repeat(source, 700, axis=0) for source in focus_pair(noise(1, 700))[0]]

    fused = fusekit.fuse([source / 255 for source in sources], "gfdf")

    assert np.ptp(fused, axis=0).max() < 1e-6
    np.testing.assert_allclose(fused[0, :330], sources[0][0, :330] / 255, atol=1e-6)
    np.testing.assert_allclose(fused[0, 370:], sources[1][0, 370:] / 255, atol=1e-6)


@pytest.mark.parametrize(("min_region", "winner"), [(0.01, 1), (0.2, 0)])
def test_gfdf_drops_regions_below_its_least_size(min_region, winner):
    sharp = noise(100, 100)
    first, second = sharp.copy(), box_blur(sharp, 3)
    island = np.s_[35:65, 35:65]
    first[island], second[island] = second[island].copy(), sharp[island]

    fusion = apply_fuser(focus.Gfdf(min_region=min_region), [first, second])

    assert fusion.focus_map[50, 50] == winner


def test_dsift_without_matching_follows_the_spatial_frequency():
    sources = np.stack([noise(20, 24), noise(20, 24, seed=1)])
    windows = sliding_window_view(sources.astype(int), (7, 7), (1, 2))
    first, second = sum((np.diff(windows, axis=axis) ** 2).sum(axis=(3, 4)) for axis in (3, 4))

    # No region reaches 3600 pixels here, so every pixel is left to the refinement.
    fused = fusekit.fuse(list(sources), "dsift", matching=False)

    assert np.array_equal(fused[3:-3, 3:-3], np.where(first > second, *sources[:, 3:-3, 3:-3]))


def test_dsift_prefers_any_texture_to_a_black_source():
    texture = noise(70, 70)

    assert np.array_equal(fusekit.fuse([np.zeros_like(texture), texture], "dsift"), texture)


@pytest.mark.parametrize(
    ("preset", "band"), [("registered", range(37, 44)), ("misregistered", range(32, 51))]
)
def test_mwgf_presets_set_the_band_around_the_boundary(preset, band):
    ones = np.ones((60, 100))
    salient = 3 * ones * (np.arange(100) < 40)

    weight = focus.Mwgf(preset=preset)._minor_weight(salient, ones, ones, ones)

    assert weight[30].tolist() == [1] * band.start + [0.5] * len(band) + [0] * (100 - band.stop)


def test_mwgf_takes_one_source_where_it_finds_no_region():
    sources = [np.full((30, 30), level, np.uint8) for level in (90, 170)]

    assert (fusekit.fuse(sources, "mwgf") == 170).all()


def test_bf_returns_identical_sources_unchanged():
    image = CASES["focus_color"]()[0][0]

    assert np.array_equal(fusekit.fuse([image, image], "bf"), image)


@pytest.mark.parametrize("order", [1, -1])
def test_bf_returns_the_source_that_is_sharp_everywhere(order):
    sharp = noise(60, 70)

    assert np.array_equal(fusekit.fuse([sharp, box_blur(sharp, 3)][::order], "bf"), sharp)


@pytest.mark.parametrize("method", ["bf", "cbf", "dsift"])
def test_flat_sources_are_averaged(method):
    sources = [np.full((20, 20), level, np.uint8) for level in (90, 171)]

    assert (fusekit.fuse(sources, method) == 131).all()


@pytest.mark.parametrize("density", [0, 0.5, 0.8, 0.98, 1])
def test_thinning_agrees_with_scikit_image(density):
    mask = np.random.default_rng(0).random((70, 53)) < density

    assert np.array_equal(thin(mask), skimage.morphology.thin(mask))


@pytest.mark.parametrize(
    ("profile", "line"), [([0, 1, 5, 4, 3, 2, 0], 2), ([0, 1, 1, 1, 1, 1, 0], 3)]
)
def test_floods_meet_on_the_ridge_or_in_the_middle_of_a_plateau(profile, line):
    markers = np.tile(np.array([1, 0, 0, 0, 0, 0, 2], np.int32), (4, 1))

    lines = watershed_lines(np.tile(np.array(profile, float), (4, 1)), markers)

    assert np.array_equal(lines, np.tile(np.arange(7) == line, (4, 1)))
