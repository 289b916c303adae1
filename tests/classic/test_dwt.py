import numpy as np
import pytest

import fusekit
from cases import CASES


@pytest.mark.parametrize(
    ("case", "sums", "squares"),
    [  # From the selection rule of the MST-SR toolbox, on an exact Haar transform.
        ("exposure_gray", [2260913], [350121763]),
        ("exposure_color_odd", [3491759, 2665757, 1490457], [641910849, 403797285, 165511989]),
    ],
)
def test_default_gives_the_reference_checksums(case, sums, squares):
    fused = np.atleast_3d(fusekit.fuse(CASES[case]()[0], "dwt")).astype(np.int64)

    assert fused.sum(axis=(0, 1)).tolist() == sums
    assert (fused**2).sum(axis=(0, 1)).tolist() == squares


def test_max_rule_keeps_the_stronger_detail_on_the_mean_level():
    stripes = np.tile(np.array([80, 120], np.uint8), (4, 2))
    flat = np.full((4, 4), 50, np.uint8)

    fused = fusekit.fuse([stripes, flat], "dwt:levels=1,rule=max")

    np.testing.assert_array_equal(fused, np.tile([55, 95], (4, 2)))


@pytest.mark.parametrize("wavelet", ["haar", "db2", "sym4"])
def test_identical_sixteen_bit_sources_come_back_unchanged(wavelet):
    image = np.random.default_rng(0).integers(0, 65536, (37, 50, 3), dtype=np.uint16)

    np.testing.assert_array_equal(fusekit.fuse([image] * 3, "dwt", wavelet=wavelet), image)


def test_an_unknown_wavelet_is_refused():
    with pytest.raises(fusekit.InputError, match="'db99x' is no discrete wavelet"):
        fusekit.fuse([np.zeros((8, 8))] * 2, "dwt:wavelet=db99x")
