import numpy as np
import pytest

import fusekit


def row(*values, dtype=np.uint8):
    return np.array([values], dtype)


def test_a_pair_gives_the_floored_mean():
    assert fusekit.fuse([row(0, 255, 10), row(1, 255, 21)], "mean").tolist() == [[0, 255, 15]]


def test_longer_stacks_round_to_the_nearest_level():
    assert fusekit.fuse([row(0, 0), row(0, 1), row(1, 1)], "mean").tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (row(10, 20, 50), [0, 63, 255]),
        (row(10, 20, 50, dtype=np.uint16), [0, 16383, 65535]),
        (row(0.25, 0.375, 0.75, dtype=np.float32), [0, 0.25, 1]),
        (row(90, 90, 90), [90, 90, 90]),
    ],
)
def test_stretch_spans_the_range_unless_the_result_is_flat(image, expected):
    assert fusekit.fuse([image, image], "mean", stretch=True).tolist() == [expected]
