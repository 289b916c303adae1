"""Counts, ImageJ stacks and hyperstacks, read back by tifffile."""

import numpy as np
import pytest
import tifffile
from PIL import Image

import fusekit
from fusekit.image.io.headers import Headers

FOCUS = "--task=focus"
BEAD = "hammerlab/flowdec/fa29e33e9729404572bec1e8a100f567dd6b747f/python/flowdec/datasets"


@pytest.fixture(scope="module")
def picture(inputs):
    return np.array(Image.open(inputs / "clean-gray" / "frame2.png"), float)


def microns_per_pixel(path):
    with tifffile.TiffFile(path) as tiff:
        assert tiff.imagej_metadata["unit"] == "um"
        return 1 / np.array(tiff.pages.first.resolution)


def test_counts_keep_their_scale(fused_file, inputs, picture):
    result = tifffile.imread(fused_file(inputs / "float-counts"))

    assert np.abs(result / 40 - picture).mean() <= 2.5


def test_counts_below_zero_keep_their_scale(fused_file, tmp_path):
    counts = np.random.default_rng(0).normal(20, 30, (2, 16, 16)).astype(np.float32)
    tifffile.imwrite(tmp_path / "stack.tif", counts)

    result = tifffile.imread(fused_file(tmp_path / "stack.tif", "--method=mean"))

    np.testing.assert_allclose(result, counts.mean(axis=0), atol=1e-3)


def test_counts_fill_the_range_of_a_png(fused, inputs, picture):
    peak = tifffile.imread(inputs / "float-counts" / "stack.tif").max()

    result = fused(inputs / "float-counts", suffix="png")

    assert np.abs(result * (peak / 65535 / 40) - picture).mean() <= 2.5


def test_counts_are_not_scored_on_a_guessed_scale(cli, inputs):
    result = cli("score", inputs / "clean-gray" / "frame2.png", inputs / "float-counts")

    assert "floats must lie in 0..1" in result.stderr


def test_real_counts_are_fused(fused_file, mirror):
    source = mirror / BEAD / "bead-25pct" / "data.tif"
    slices, result = tifffile.imread(source), tifffile.imread(fused_file(source))

    assert slices.max() / 2 < result.max() <= slices.max() * 1.0001


def test_slices_under_one_header_are_all_read(fused_file, inputs, picture):
    out = fused_file(inputs / "imagej-one-header")

    assert len(Headers(inputs / "imagej-one-header")) == 4
    assert np.abs(tifffile.imread(out) - picture).mean() <= 2.5
    np.testing.assert_allclose(microns_per_pixel(out), 0.325, rtol=1e-6)


def test_a_cut_stack_under_one_header_is_refused(refusal, inputs, tmp_path):
    whole = (inputs / "imagej-one-header" / "stack.tif").read_bytes()
    (tmp_path / "cut.tif").write_bytes(whole[:-9000])

    assert "cut.tif is truncated" in refusal(tmp_path / "cut.tif")


def test_each_channel_is_fused_on_its_own_scale(fused_file, inputs, picture):
    out = fused_file(inputs / "imagej-hyperstack")
    first, second = tifffile.imread(out)

    assert np.abs(first / 16 - picture).mean() <= 2.5
    assert np.abs(second / 4 - picture[::-1, ::-1]).mean() <= 2.5
    np.testing.assert_allclose(microns_per_pixel(out), 0.325, rtol=1e-6)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("axes", ["TZCYX", "TCZYX", "ZCTYX"])
def test_an_ome_hyperstack_is_fused_over_z(fused_file, tmp_path, axes, compression):
    shape = [{"T": 2, "C": 3, "Z": 4}.get(axis, 16) for axis in axes]
    samples = np.random.default_rng(0).integers(0, 9000, shape, np.uint16) * 4
    names = {"Name": ["DAPI", "GFP", "µ"]}
    metadata = {"axes": axes, "PhysicalSizeX": 0.325, "PhysicalSizeXUnit": "µm", "Channel": names}
    path = tmp_path / "stack.ome.tif"
    tifffile.imwrite(path, samples, metadata=metadata, compression=compression)

    with tifffile.TiffFile(fused_file(path, "--method=mean")) as tiff:
        result, pixels = tiff.asarray(), tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]

    expected = samples.transpose([axes.index(axis) for axis in "ZTCYX"]).mean(axis=0)
    np.testing.assert_array_equal(result, expected)
    assert pixels["Pixels"]["PhysicalSizeX"] == 0.325
    assert [channel["Name"] for channel in pixels["Pixels"]["Channel"]] == names["Name"]


def test_files_of_one_slice_each_make_a_hyperstack(fused_file, tmp_path):
    samples = np.random.default_rng(0).integers(0, 60, (4, 2, 16, 16), np.uint8) * 4
    for z, channels in enumerate(samples):
        tifffile.imwrite(tmp_path / f"z{z}.tif", channels, imagej=True, metadata={"axes": "CYX"})

    result = tifffile.imread(fused_file(tmp_path, "--method=mean"))

    np.testing.assert_array_equal(result, samples.mean(axis=0))


def test_a_hyperstack_is_never_taken_for_one_stack(cli, inputs, tmp_path):
    said = cli("fuse", inputs / "imagej-hyperstack", "-o", tmp_path / "out.png").stderr

    assert "Write a TIFF" in said
    with pytest.raises(fusekit.InputError, match="hyperstack"):
        fusekit.fuse(inputs / "imagej-hyperstack")


def test_a_map_of_a_hyperstack_has_its_channels(fused_file, inputs, tmp_path):
    fused_file(inputs / "imagej-hyperstack", "--save-map", tmp_path / "map.tif")

    indices = tifffile.imread(tmp_path / "map.tif")

    assert indices.shape == (2, 96, 128)
    assert np.median(indices[0, :, [20, 64, 108]], axis=1).tolist() == [0, 1, 2]


def test_a_z_stack_that_fades_is_no_bracket(cli, picture, tmp_path):
    slices = np.array([picture * gain for gain in (1, 0.5, 0.25)]).astype(np.uint8)
    tifffile.imwrite(tmp_path / "z.tif", slices, imagej=True, metadata={"axes": "ZYX"})

    result = cli("fuse", tmp_path / "z.tif", "-o", tmp_path / "out.tif")

    assert "as a focus stack" in result.stderr
