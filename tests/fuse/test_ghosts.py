import numpy as np
import pytest
from skimage import data

import fusekit

PHOTO, SUBJECT = data.coffee()[50:350, 100:500], data.astronaut()[60:140, 180:260]


def bracket_with_subject(places):
    frames = []
    for gain, left in zip((0.5, 1, 1.8), places, strict=True):
        scene = PHOTO.copy()
        scene[200:280, left : left + 80] = SUBJECT
        frames.append((scene * float(gain)).clip(0, 255).round().astype(np.uint8))
    return frames


@pytest.mark.parametrize("method", ["refine", "fmmef", "mertens"])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_a_moving_subject_stays_where_the_middle_exposure_has_it(method, dtype):
    unit = np.uint8(1) if dtype == np.uint8 else np.float32(1 / 255)
    moving = [frame * unit for frame in bracket_with_subject((20, 150, 290))]
    still = fusekit.fuse(bracket_with_subject((150, 150, 150)), method)

    ghosted, single = (fusekit.fuse(moving, method, deghost=each) / unit for each in (False, True))

    assert np.abs(ghosted - still)[200:280].mean() > 8
    assert np.abs(single - still)[200:280].mean() < 1.5


def test_a_still_bracket_is_left_as_it_is(fused, inputs):
    np.testing.assert_array_equal(fused(inputs / "clean", "--deghost"), fused(inputs / "clean"))


def test_a_focus_stack_is_not_deghosted(refusal, inputs):
    assert "for exposure brackets" in refusal(inputs / "unpadded-numbers", "--deghost")
