import numpy as np
import pytest
import pywt
import scipy.ndimage

from fusekit_classic.general.selection import select_consistently, select_strongest
from fusekit_classic.general.wavelets import decompose, reconstruct


def last_greatest(merit):
    return len(merit) - 1 - merit[::-1].argmax(axis=0)


@pytest.mark.parametrize("shape", [(2, 2, 2), (2, 9, 70), (3, 2, 7), (5, 23, 31)])
def test_both_rules_match_their_definitions_ties_included(shape):
    bands = np.random.default_rng(0).integers(-6, 7, shape).astype(float)
    extended = np.abs(np.pad(bands, ((0, 0), (1, 1), (1, 1)), mode="reflect"))
    extended[:, [0, 0, -1, -1], [0, -1, 0, -1]] = 0
    activity = scipy.ndimage.maximum_filter(extended, (1, 3, 3), mode="constant")
    votes = last_greatest(activity) == np.arange(len(bands))[:, None, None]
    tally = scipy.ndimage.convolve(votes.astype(int), np.ones((1, 3, 3), int))[:, 1:-1, 1:-1]

    np.testing.assert_array_equal(select_consistently(bands), last_greatest(tally).choose(bands))
    np.testing.assert_array_equal(select_strongest(bands), last_greatest(abs(bands)).choose(bands))


@pytest.mark.parametrize("select", [select_strongest, select_consistently])
def test_a_lead_within_the_tolerance_is_a_tie(select):
    bands = np.stack([np.full((4, 4), 1.001), np.full((4, 4), -1.0)])

    np.testing.assert_array_equal(select(bands, tie=0.01), bands[1])
    np.testing.assert_array_equal(select(bands), bands[0])


@pytest.mark.parametrize("shape", [(2, 8, 40), (3, 7, 41)])
def test_the_haar_shortcut_is_the_transform_of_pywavelets(shape):
    planes = np.random.default_rng(0).random(shape)
    approximations, details = pywt.dwt2(planes, "haar", "symmetric")

    ours = decompose(planes, "haar")
    restored = reconstruct(approximations[0], [bands[0] for bands in details], "haar")

    np.testing.assert_allclose([ours[0], *ours[1]], [approximations, *details], atol=1e-14)
    np.testing.assert_allclose(restored[: shape[1], : shape[2]], planes[0], atol=1e-14)
