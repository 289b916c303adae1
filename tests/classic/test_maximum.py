"""The maximum intensity projection."""

from pathlib import Path

import numpy as np
import tifffile

import fusekit

CONFOCAL = Path(__file__).parents[1] / "stacks" / "confocal.tif"


def test_each_channel_keeps_its_own_brightest_sample():
    frames = np.uint8([[[[200, 0, 7]]], [[[3, 90, 7]]], [[[0, 0, 8]]]])

    assert fusekit.fuse(list(frames), "max").tolist() == [[[200, 90, 8]]]


def test_a_microscopes_file_keeps_its_exact_counts(cli, tmp_path):
    cli("fuse", CONFOCAL, "--method", "max", "-o", tmp_path / "out.tif")

    expected = tifffile.imread(CONFOCAL).max(axis=0)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out.tif"), expected)
