import numpy as np
import pytest
import scipy.ndimage
from numpy.lib.stride_tricks import sliding_window_view

from fusekit.filters.box import box_mean, box_sum, patch_sums, spread
from fusekit.filters.contrast import contrast
from fusekit.filters.gaussian import gaussian, gaussian_gradient, separable_filter
from fusekit.filters.gray import gray, gray8
from fusekit.filters.guided import guided_filter

SCIPY_MODES = {
    "zero": "constant",
    "replicate": "nearest",
    "symmetric": "reflect",
    "mirror": "mirror",
}


def noise(*shape, seed=0):
    return np.random.default_rng(seed).random(shape)


def mean_inside(plane, radius):
    means = np.empty(plane.shape)
    for y, x in np.ndindex(plane.shape[:2]):
        window = plane[max(y - radius, 0) : y + radius + 1, max(x - radius, 0) : x + radius + 1]
        means[y, x] = window.mean(axis=(0, 1))
    return means


@pytest.mark.parametrize(("border", "mode"), SCIPY_MODES.items())
@pytest.mark.parametrize("shape", [(20, 31), (9, 8, 3), (9, 8, 1)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_box_and_gaussian_filters_match_scipy(border, mode, shape, dtype):
    image, both = noise(*shape).astype(dtype), {"mode": mode, "axes": (0, 1)}
    means = scipy.ndimage.uniform_filter(image, 7, **both)
    blurred = scipy.ndimage.gaussian_filter(image, 2, radius=3, **both)
    close = {"rtol": 20 * np.finfo(dtype).eps, "strict": True}

    np.testing.assert_allclose(box_mean(image, 3, border), means, **close)
    np.testing.assert_allclose(box_sum(image, 3, border), 49 * means, **close)
    np.testing.assert_allclose(gaussian(image, 2, 3, border), blurred, **close)


@pytest.mark.parametrize("shape", [(1, 1), (1, 12), (3, 6), (20, 31), (9, 8, 3)])
def test_box_mean_counts_only_what_is_inside_even_in_place(shape):
    image = noise(*shape)
    expected = mean_inside(image, 4)

    np.testing.assert_allclose(box_mean(image, 4), expected)
    box_mean(image, 4, out=image)
    np.testing.assert_allclose(image, expected)


@pytest.mark.parametrize("side", [1, 3, 8])
def test_patch_sums_and_spread_are_each_others_transpose(side):
    plane, values = noise(8, 21), noise(9 - side, 22 - side, seed=1)

    sums = patch_sums(plane, side)

    np.testing.assert_allclose(sums, sliding_window_view(plane, (side, side)).sum(axis=(2, 3)))
    assert np.sum(plane * spread(values, side)) == pytest.approx(np.sum(sums * values))


def test_separable_filter_correlates_and_keeps_its_axes_apart():
    plane, down, across = noise(9, 12), [1, 2, 7], [5, 0, 0, -1, 3]

    expected = scipy.ndimage.correlate(plane, np.outer(down, across), mode="constant")

    np.testing.assert_allclose(separable_filter(plane, down, across, "zero"), expected)


def test_gaussian_gradient_of_a_ramp():
    across, down = gaussian_gradient(np.indices((9, 9), float)[1], 1, 2)

    # The taps of dense SIFT are 0.52150627 and 0.47849373, two pixels and one from the centre.
    assert across[4, 4] == pytest.approx(-(4 * 0.52150627 + 2 * 0.47849373))
    assert down[4, 4] == pytest.approx(0)


def test_contrast_is_the_magnitude_of_the_laplacian():
    plane = noise(7, 9)

    np.testing.assert_allclose(contrast(plane), abs(scipy.ndimage.laplace(plane, mode="nearest")))


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (5, 6), (23, 40)])
@pytest.mark.parametrize("radius", [0, 3, 45])
def test_guided_filter_follows_its_definition(shape, radius):
    guide, plane = noise(*shape), noise(*shape, seed=1)
    guide_mean, plane_mean = mean_inside(guide, radius), mean_inside(plane, radius)
    covariance = mean_inside(guide * plane, radius) - guide_mean * plane_mean
    slope = covariance / (mean_inside(guide**2, radius) - guide_mean**2 + 0.01)
    offset = plane_mean - slope * guide_mean

    expected = mean_inside(slope, radius) * guide + mean_inside(offset, radius)

    np.testing.assert_allclose(guided_filter(guide, plane, radius, 0.01), expected)


def test_guided_filter_refuses_planes_of_two_sizes():
    with pytest.raises(ValueError, match="Cannot guide"):
        guided_filter(noise(4, 4), noise(4, 5), 1, 0.1)


def test_gray_is_that_of_matlab():
    colours = np.array([[[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 255]]], np.uint8)

    np.testing.assert_array_equal(gray8(colours), [[76, 150, 29, 255]])
    np.testing.assert_allclose(gray(colours / 255), [[0.2989, 0.5870, 0.1140, 1]], atol=5e-5)
    np.testing.assert_array_equal(gray(colours[..., :1]), colours[..., 0])
