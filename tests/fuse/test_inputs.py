"""Every case of tests/inputs, held to the result that its README states."""

import json

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

import fusekit
from fusekit.fusion.loading import load_sources
from fusekit.image.reading import read_image

MERTENS = ("--method", "mertens")
BOTH_METHODS = pytest.mark.parametrize("method", [(), MERTENS], ids=["default", "mertens"])


def levels(image):
    return image * (255 / {"uint8": 255, "uint16": 65535, "float32": 1}[image.dtype.name])


def distance(first, second):
    assert first.shape == second.shape
    return np.abs(levels(first) - levels(second)).mean()


@BOTH_METHODS
@pytest.mark.parametrize(
    ("case", "reference", "tolerance", "dtype"),
    [
        ("clean-jpeg", "clean", 4, "uint8"),
        ("rgb16-png", "clean", 1, "uint16"),
        ("rgb16-tiff", "clean", 1, "uint16"),
        ("rgb16-tiff", "rgb16-png", 0, "uint16"),
        ("float32-tiff", "clean-gray", 0.5, "float32"),
        ("multipage-tiff", "clean-gray", 0, "uint8"),
        ("lzw-tiff", "clean", 0, "uint8"),
        ("exif-rotated", "clean-jpeg", 1.5, "uint8"),
        ("palette-png", "clean", 3, "uint8"),
        ("cmyk-jpeg", "clean", 3, "uint8"),
        ("mixed-8-16", "clean", 0.5, "uint16"),
        ("upper-case-ext", "clean-jpeg", 0, "uint8"),
        ("wrong-ext", "clean-jpeg", 0, "uint8"),
        ("non-ascii-names", "clean-jpeg", 0, "uint8"),
        ("stray-files", "clean-jpeg", 0, "uint8"),
        ("ultra-hdr-jpeg", "clean-jpeg", 0.5, "uint8"),
        ("sos-warning-jpeg", "clean-jpeg", 0, "uint8"),
        ("bmp-32", "clean", 0, "uint8"),
        ("zstd-tiff", "clean", 0, "uint8"),
        ("float-overshoot", "clean-gray", 2, "float32"),
        ("flipped-orientation", "clean-jpeg", 0, "uint8"),
    ],
)
def test_a_case_fuses_as_its_clean_twin(fused, inputs, method, case, reference, tolerance, dtype):
    result = fused(inputs / case, *method)

    assert result.dtype == dtype
    assert distance(result, fused(inputs / reference, *method)) <= tolerance


@BOTH_METHODS
def test_files_fuse_as_their_arrays_do(fused, inputs, bracket, method):
    expected = fusekit.fuse(bracket, *method[1:])

    np.testing.assert_array_equal(fused(inputs / "clean", *method), expected)


def test_gray_frames_give_a_gray_file(fused_file, inputs):
    assert tifffile.imread(fused_file(inputs / "clean-gray")).shape == (96, 128)


@pytest.mark.parametrize("case", ["rgb16-png", "rgb16-tiff"])
def test_sixteen_bits_are_read_whole(inputs, case):
    assert load_sources(inputs / case).images[1][0, 0].tolist() == [8608, 5798, 3250]


@BOTH_METHODS
def test_twelve_bits_stay_on_their_scale(cli, fused, inputs, tmp_path, method):
    said = cli("fuse", inputs / "gray12-in-16", *method, "-o", tmp_path / "out.tif").stderr
    result = tifffile.imread(tmp_path / "out.tif")

    assert "12-bit" in said
    assert result.dtype == np.uint16
    assert np.abs(result * (255 / 4095) - fused(inputs / "clean-gray", *method)).mean() <= 2


def test_twelve_bits_fill_the_range_of_a_jpeg(fused, inputs):
    result = fused(inputs / "gray12-in-16", suffix="jpg")

    assert distance(result, fused(inputs / "clean-gray")) <= 3


@pytest.mark.parametrize("suffix", ["tif", "png", "jpg"])
def test_a_turned_frame_leaves_no_orientation(fused_file, inputs, suffix):
    with Image.open(fused_file(inputs / "exif-rotated", suffix=suffix)) as result:
        assert result.size == (128, 96)
        assert result.getexif().get(0x0112, 1) == 1


@pytest.mark.parametrize("suffix", ["tif", "png", "jpg"])
def test_profile_and_camera_carry_over(fused, fused_file, inputs, tmp_path, suffix):
    source = Image.open(inputs / "icc-adobe-rgb" / "frame2.jpg")
    result = Image.open(fused_file(inputs / "icc-adobe-rgb", *MERTENS, suffix=suffix))
    (profile := tmp_path / "profile.icc").write_bytes(result.info["icc_profile"])
    seen = ImageCms.profileToProfile(result, str(profile), ImageCms.createProfile("sRGB"))
    exif = result.getexif()

    assert result.info["icc_profile"] == source.info["icc_profile"]
    assert (exif[0x010F], exif[0x0110]) == ("Example", "Example Camera")
    assert exif.get_ifd(0x8769)[0x829D] == 8  # The f-number.
    assert distance(np.array(seen), fused(inputs / "clean", *MERTENS)) <= 6.5


@BOTH_METHODS
def test_transparent_borders_leave_no_line(fused, inputs, method):
    frames = [np.array(Image.open(path)) for path in (inputs / "rgba-borders").iterdir()]
    opaque = np.all([frame[..., 3] == 255 for frame in frames], axis=0)
    result, clean = fused(inputs / "rgba-borders", *method), fused(inputs / "clean", *method)
    error = np.abs(result - levels(clean))

    assert error[opaque].mean() <= 2.5
    assert max(error.mean(axis=(0, 2)).max(), error.mean(axis=(1, 2)).max()) <= 5


@pytest.mark.parametrize("method", ["refine", "fmmef", "mertens", "mean", "gfdf", "layered"])
def test_the_colour_under_alpha_zero_has_no_effect(fused, inputs, save_stack, method):
    frames = [np.array(Image.open(path)) for path in sorted((inputs / "rgba-borders").iterdir())]
    for frame in frames:
        frame[frame[..., 3] == 0] = (255, 0, 255, 0)

    np.testing.assert_array_equal(
        fused(save_stack(frames), "--method", method),
        fused(inputs / "rgba-borders", "--method", method),
    )


def test_the_harness_reads_transparent_frames_as_fuse_does(fused, inputs):
    images = load_sources(inputs / "rgba-borders").images

    np.testing.assert_array_equal(fusekit.fuse(images), fused(inputs / "rgba-borders"))


def test_a_gray_frame_among_colour_is_copied_into_three_channels(fused, inputs):
    paths = sorted((inputs / "gray-with-colour").iterdir())
    expected = fusekit.fuse([np.array(Image.open(path).convert("RGB")) for path in paths])

    assert distance(fused(inputs / "gray-with-colour"), expected) <= 0.1


def test_unpadded_numbers_are_in_order(fused, inputs, tmp_path):
    result = fused(inputs / "unpadded-numbers", "--save-map", tmp_path / "map.png")
    depth = (255 - read_image(tmp_path / "map.png")) * (11 / 255)

    assert distance(result, read_image(inputs / "clean" / "frame2.png")) <= 4
    assert np.abs(np.median(depth, axis=0) - np.linspace(0, 11, 128)).max() <= 2


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("off-by-one", ["frame2.jpg", "127x96", "128x96"]),
        ("truncated-jpeg", ["frame2.jpg", "truncated or damaged"]),
        ("empty-file", ["frame2.jpg", "empty"]),
        ("imagej-channels", ["stack.tif", "nothing to fuse"]),
    ],
)
def test_a_bad_frame_is_named(refusal, inputs, case, words):
    message = refusal(inputs / case)

    assert [word for word in words if word not in message] == []


def test_alignment_takes_a_frame_that_is_off_by_one(fused, inputs):
    height, width, _ = fused(inputs / "off-by-one", "--align").shape

    assert 94 <= height <= 96
    assert 125 <= width <= 127


def test_black_and_white_frames_do_little_harm(fused, inputs):
    result = fused(inputs / "black-and-white-frames", *MERTENS)

    assert distance(result, fused(inputs / "clean-jpeg", *MERTENS)) <= 5


@pytest.mark.parametrize("method", ["refine", "fmmef", "gfdf", "layered", "mertens"])
@pytest.mark.parametrize(("case", "level"), [("all-black", 0), ("all-white", 255)])
def test_flat_frames_stay_flat(cli, fused_file, inputs, method, case, level):
    out = fused_file(inputs / case, "--method", method)
    scores = cli("score", out, inputs / case, "--metric", "cc", "--json").stdout

    assert np.unique(read_image(out)).tolist() == [level]
    assert json.loads(scores) == {"cc": None}


@BOTH_METHODS
def test_three_pixels_a_side_are_enough(fused, inputs, method):
    assert fused(inputs / "tiny-3x3", *method).shape == (3, 3, 3)


@pytest.mark.parametrize(
    ("case", "choice"),
    [
        ("clean", "3 frames as an exposure bracket, with refine"),
        ("unpadded-numbers", "12 frames as a focus stack, with layered"),
    ],
)
def test_the_task_is_told_and_said(cli, inputs, tmp_path, case, choice):
    said = cli("fuse", inputs / case, "-o", tmp_path / "out.tif").stderr

    assert choice in said
    assert "unaligned" not in said
