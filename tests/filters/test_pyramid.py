import cv2
import numpy as np
import pytest

import plain_pyramid
from fusekit.filters.blend import blend
from fusekit.filters.pyramid import add_expanded, reduce

SHAPES = [(1, 1), (1, 6), (2, 3), (5, 2), (37, 150)]


@pytest.mark.parametrize("shape", SHAPES)
def test_steps_match_plain_filtering(shape):
    plane = np.random.default_rng(0).random(shape)
    coarse = plain_pyramid.reduce(plane)
    detail = plane[None].copy()

    add_expanded(detail, np.array([coarse]), -1)

    np.testing.assert_allclose(reduce(plane[None])[0], coarse, atol=1e-14)
    np.testing.assert_allclose(detail[0], plane - plain_pyramid.expand(coarse, shape), atol=1e-14)


def test_mirrored_steps_are_those_of_opencv():
    plane = np.random.default_rng(0).random((38, 150))
    coarse, expanded = cv2.pyrDown(plane), np.zeros((1, *plane.shape))

    add_expanded(expanded, coarse[None], mirror=True)

    np.testing.assert_allclose(reduce(plane[None], mirror=True)[0], coarse, atol=1e-14)
    np.testing.assert_allclose(expanded[0], cv2.pyrUp(coarse), atol=1e-14)


def test_levels_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="do not reduce to"):
        add_expanded(np.zeros((1, 9, 9)), np.zeros((1, 4, 4)))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("count", "channels", "levels"), [(2, 3, 1), (2, 1, 3), (5, 3, 7)])
def test_blend_matches_one_pyramid_for_each_source(shape, count, channels, levels):
    random = np.random.default_rng(0)
    sources = random.integers(0, 65536, (count, *shape, channels), np.uint16)
    sources.flags.writeable = False
    weights = random.random((count, *shape)) + 0.01

    fused = blend(sources, lambda index, out: np.copyto(out, weights[index]), levels)

    expected = plain_pyramid.blend(sources.astype(float), weights, levels)
    np.testing.assert_allclose(fused, expected.clip(0, 65535), atol=0.52)
