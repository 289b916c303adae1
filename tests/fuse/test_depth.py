"""Results and maps for those who finish by hand."""

import numpy as np
import pytest
import tifffile

import fusekit
from fusekit.fusion.fuse import Settings
from fusekit.fusion.saving import fuse_to_file
from fusekit.image.reading import only_page, read_image
from fusekit.plugin_host.methods import make_fuser


def fuse(source, out, method, depth, map_out=None):
    settings = Settings(fuser=make_fuser(method))
    fuse_to_file([source], out, settings, False, lambda _: None, map_out, depth=depth)
    return read_image(out)


@pytest.mark.parametrize("suffix", ["tif", "png"])
def test_16_bits_from_8_keep_the_fractions(inputs, bracket, tmp_path, suffix):
    result = fuse(inputs / "clean", tmp_path / f"out.{suffix}", "mean", 16)

    np.testing.assert_allclose(result, np.mean(bracket, axis=0) * 257, atol=0.51)


def test_8_bits_from_12_fill_the_range(inputs, tmp_path):
    frames = [tifffile.imread(path) for path in (inputs / "gray12-in-16").iterdir()]

    result = fuse(inputs / "gray12-in-16", tmp_path / "out.tif", "mean", 8)

    np.testing.assert_allclose(result, np.mean(frames, axis=0) * (255 / 4095), atol=0.51)


def test_16_bits_in_a_jpeg_are_refused_before_reading(tmp_path):
    with pytest.raises(fusekit.InputError, match="holds 8 bits"):
        fuse(tmp_path / "missing", tmp_path / "out.jpg", "mean", 16)


@pytest.mark.parametrize(("name", "depth"), [("map.tif", None), ("map.png", 16)])
def test_a_deep_map_holds_frame_indices(inputs, tmp_path, name, depth):
    fuse(inputs / "unpadded-numbers", tmp_path / "out.tif", "layered", depth, tmp_path / name)

    indices = read_image(tmp_path / name)

    assert indices.dtype == np.uint16
    assert np.abs(np.median(indices, axis=0) - np.linspace(0, 11, 128)).max() <= 2


def test_a_png_result_repeats_byte_for_byte_and_has_no_date(fused_file, inputs):
    first, second = (fused_file(inputs / "png-gamma", suffix="png") for _ in range(2))

    assert first.read_bytes() == second.read_bytes()
    assert b"tIME" not in first.read_bytes()
    assert only_page(first).profile[24:28] == b"\x07\xd0\0\1"  # The profile's year and month.
