import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage import data

from fusekit import InputError
from fusekit.simulate import Layer, bracket, focus_stack, random_matte

LEFT = np.tile(np.arange(60) < 30, (40, 1)).astype(np.float32)


def test_two_layers_follow_the_alpha_matte_formulas():
    front, back = data.camera()[:40, 200:260] / 255, data.coins()[:40, :60] / 255

    def blur(plane):
        return gaussian_filter(plane, 2, mode="mirror")

    (near, far), truth, focus_map = focus_stack(
        [Layer(front, 1, LEFT), Layer(back, 3)], blur="gaussian", linear_light=False
    )

    np.testing.assert_allclose(near, LEFT * front + (1 - LEFT) * blur(back), atol=1e-4)
    np.testing.assert_allclose(far, blur(LEFT * front) + (1 - blur(LEFT)) * back, atol=1e-4)
    np.testing.assert_allclose(truth, LEFT * front + (1 - LEFT) * back, atol=1e-6)
    np.testing.assert_array_equal(focus_map, 1 - LEFT)


def test_a_blurred_foreground_spreads_its_light_by_the_discs_radius():
    white, black = np.full((40, 60), 255, np.uint8), np.zeros((40, 60), np.uint8)

    (near, far), *_ = focus_stack([Layer(white, 0, LEFT), Layer(black, 5)])

    np.testing.assert_array_equal(near, 255 * LEFT)
    assert np.flatnonzero(far[20])[-1] == 29 + 5
    assert far[20, 30] < 188 < far[20, 29]  # Half the light is level 188 of sRGB, not 128.


def test_each_of_three_layers_is_sharp_in_its_own_frame():
    image = data.astronaut()[:40, :60]
    strip = np.tile(np.arange(60) < 15, (40, 1)).astype(np.float32)

    sources, _, focus_map = focus_stack(
        [Layer(image, 0, strip), Layer(image, 2, LEFT), Layer(image, 4)]
    )

    for index, column in enumerate([5, 24, 50]):
        assert focus_map[20, column] == index
        np.testing.assert_array_equal(sources[index][:, column], image[:, column])


def test_a_stop_doubles_the_light_and_noise_has_the_size_asked_for():
    gray = np.full((200, 200), 137, np.uint8)  # A quarter of white's light.

    assert [frame[0, 0] for frame in bracket(gray, (0, 1, 3))] == [137, 188, 255]
    assert bracket(gray, [0], noise=0.02)[0].std() == pytest.approx(0.02 * 255, rel=0.03)


def test_a_random_matte_covers_its_share_with_thin_edges():
    matte = random_matte((200, 300), 0.3, seed=1)

    assert matte.mean() == pytest.approx(0.3, abs=0.01)
    assert 0 < np.mean((matte > 0) & (matte < 1)) < 0.03


def test_layers_of_different_sizes_are_refused():
    with pytest.raises(InputError, match="layer 2 is 59x40"):
        focus_stack([Layer(LEFT, 0, LEFT), Layer(LEFT[:, 1:], 1)])
