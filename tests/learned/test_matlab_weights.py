"""The CNN on a file laid out as its authors', against their program's result in Octave."""

import zlib

import numpy as np
import pytest
import scipy.io

import cases
import fusekit
from fusekit.errors import InputError
from fusekit_learned.cnn import CNN

SHAPES = {
    "weights_b1_1": (9, 4),
    "weights_b1_2": (4, 9, 6),
    "weights_b1_3": (6, 9, 8),
    "weights_feature": (16, 64, 5),
    "weights_output": (5, 1, 2),
    "biases_b1_1": (4, 1),
    "biases_b1_2": (6, 1),
    "biases_b1_3": (8, 1),
}


def write_model(path, shapes):
    def variable(name):
        values = np.random.default_rng(zlib.crc32(name.encode())).standard_normal(shapes[name])
        return values * (0.3 if name.startswith("weights") else 0.02)

    scipy.io.savemat(path, {name: variable(name) for name in shapes})
    return path


def test_a_narrow_random_network_gives_the_authors_figures(tmp_path):
    fuser = CNN(weights=write_model(tmp_path / "cnnmodel.mat", SHAPES))
    stack = np.stack(cases.CASES["focus_gray_odd"]()[0])[..., None]

    fused, focus_map = fuser.fuse_and_map(stack)

    assert fuser.focus_scores(stack).mean() == pytest.approx(0.44091, abs=1e-5)
    assert np.sum(focus_map == 0) == 200
    assert np.abs(fused.astype(int) - stack[1]).mean() == pytest.approx(0.14299, abs=1e-5)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"weights_b1_1": (9, 4)}, "biases_b1_1"),
        (SHAPES | {"weights_b1_1": (25, 4)}, "not laid out"),
        (SHAPES | {"weights_feature": (12, 64, 5)}, "do not fit"),
    ],
)
def test_another_layout_is_refused(tmp_path, shapes, message):
    with pytest.raises(InputError, match=message):
        CNN(weights=write_model(tmp_path / "other.mat", shapes)).prepare()


@pytest.mark.parametrize("content", [None, b"", b"<html>Not found</html>" * 20])
def test_an_absent_or_damaged_file_is_refused(tmp_path, content):
    if content is not None:
        (tmp_path / "model.mat").write_bytes(content)

    with pytest.raises(InputError, match="Cannot read the weights"):
        fusekit.fuse(cases.CASES["focus_color"]()[0], "cnn", weights=tmp_path / "model.mat")
