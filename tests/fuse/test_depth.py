"""Results and maps for those who finish by hand."""

import numpy as np
import pytest
import tifffile

from fusekit.image.reading import only_page, read_image


@pytest.fixture
def fuse(cli):
    def run(source, out, method, depth, map_out=None):
        options = {"-o": out, "--method": method, "--depth": depth, "--save-map": map_out}
        words = [word for pair in options.items() if pair[1] for word in pair]
        result = cli("fuse", source, *words)
        assert result.exit_code == 0, result.output
        return read_image(out)

    return run


@pytest.mark.parametrize("suffix", ["tif", "png"])
def test_16_bits_from_8_keep_the_fractions(fuse, inputs, bracket, tmp_path, suffix):
    result = fuse(inputs / "clean", tmp_path / f"out.{suffix}", "mean", 16)

    np.testing.assert_allclose(result, np.mean(bracket, axis=0) * 257, atol=0.51)


def test_8_bits_from_12_fill_the_range(fuse, inputs, tmp_path):
    frames = [tifffile.imread(path) for path in (inputs / "gray12-in-16").iterdir()]

    result = fuse(inputs / "gray12-in-16", tmp_path / "out.tif", "mean", 8)

    np.testing.assert_allclose(result, np.mean(frames, axis=0) * (255 / 4095), atol=0.51)


def test_16_bits_in_a_jpeg_are_refused_before_reading(cli, tmp_path):
    result = cli("fuse", tmp_path, "-o", tmp_path / "out.jpg", "--depth", "16")

    assert "holds 8 bits" in result.stderr


@pytest.mark.parametrize(("name", "depth"), [("map.tif", None), ("map.png", 16)])
def test_a_deep_map_holds_frame_indices(fuse, inputs, tmp_path, name, depth):
    fuse(inputs / "unpadded-numbers", tmp_path / "out.tif", "layered", depth, tmp_path / name)

    indices = read_image(tmp_path / name)

    assert indices.dtype == np.uint16
    assert np.abs(np.median(indices, axis=0) - np.linspace(0, 11, 128)).max() <= 2


def test_a_png_result_repeats_byte_for_byte_and_has_no_date(fuse, fused_file, inputs):
    first, second = (fused_file(inputs / "png-gamma", suffix="png") for _ in range(2))

    assert first.read_bytes() == second.read_bytes()
    assert b"tIME" not in first.read_bytes()
    assert only_page(first).profile[24:28] == b"\x07\xd0\0\1"  # The profile's year and month.
