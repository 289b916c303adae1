"""Kinds of file beyond those of tests/inputs, written here by other libraries than the reader."""

import shutil
import sys

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

import fusekit
from fusekit.fusion.loading import load_sources
from fusekit.image.reading import only_page, read_image

RAW = "letmaik/rawpy/326494be83cb721d641579c1c68e6a2a0ba04e14/test"
HEIC = "bigcat88/pillow_heif/657f27d7955bbd730701e2e966e7e8751e119eb9/tests/images/heif_other"


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_applied(bracket, tmp_path, suffix, orientation):
    exif, path = Image.Exif(), tmp_path / f"frame.{suffix}"
    exif[0x0112] = orientation
    Image.fromarray(bracket[1]).save(path, exif=exif, lossless=True)
    canvas = Image.fromarray(bracket[1])
    canvas.getexif()[0x0112] = orientation

    assert np.abs(read_image(path) - np.array(ImageOps.exif_transpose(canvas), int)).mean() < 6


@pytest.mark.parametrize(
    "layout",
    [
        {"tile": (32, 32)},
        {"bigtiff": True},
        {"compression": "lzma"},
        {"byteorder": ">"},
        {"planarconfig": "separate"},
        {"compression": "zlib", "predictor": True, "rowsperstrip": 7},
    ],
    ids=str,
)
def test_every_tiff_layout_gives_the_same_samples(bracket, tmp_path, layout):
    deep = bracket[1].astype(np.uint16) * 251
    stored = np.moveaxis(deep, 2, 0) if "planarconfig" in layout else deep
    tifffile.imwrite(tmp_path / "frame.tif", stored, photometric="rgb", **layout)

    np.testing.assert_array_equal(read_image(tmp_path / "frame.tif"), deep)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_white_is_zero_tiffs_are_inverted(bracket, tmp_path, dtype):
    gray = bracket[1][..., 1].astype(dtype)
    tifffile.imwrite(tmp_path / "frame.tif", ~gray, photometric="miniswhite")

    np.testing.assert_array_equal(read_image(tmp_path / "frame.tif"), gray)


def test_a_palette_tiff_gives_its_colours(tmp_path):
    generator = np.random.default_rng(0)
    palette, indices = (generator.integers(0, 256, size, np.uint8) for size in ((3, 256), (8, 8)))
    tifffile.imwrite(tmp_path / "frame.tif", indices, colormap=palette * np.uint16(257))

    np.testing.assert_array_equal(read_image(tmp_path / "frame.tif"), palette.T[indices])


def test_a_preview_page_is_not_a_frame(bracket, tmp_path):
    with tifffile.TiffWriter(tmp_path / "frame.tif") as tiff:
        tiff.write(bracket[1][::4, ::4], subfiletype=1)
        tiff.write(bracket[1])

    np.testing.assert_array_equal(read_image(tmp_path / "frame.tif"), bracket[1])


def test_a_saved_selection_is_not_transparency(bracket, tmp_path):
    samples = np.dstack([bracket[1], np.tri(96, 128, dtype=np.uint8) * 255])
    tifffile.imwrite(tmp_path / "frame.tif", samples, photometric="rgb", extrasamples=[0])

    np.testing.assert_array_equal(read_image(tmp_path / "frame.tif"), bracket[1])


@pytest.mark.parametrize(("kind", "stored"), [("assocalpha", 40), ("unassalpha", 200)])
def test_premultiplied_colours_are_restored(tmp_path, kind, stored):
    samples = np.full((4, 4, 4), (stored, stored, stored, 51), np.uint8)
    tifffile.imwrite(tmp_path / "frame.tif", samples, photometric="rgb", extrasamples=[kind])

    assert np.unique(read_image(tmp_path / "frame.tif")).tolist() == [200]


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("channels", [[0, 1, 2], [1]], ids=["colour", "gray"])
def test_what_no_frame_covers_stays_transparent(bracket, save_stack, fused_file, suffix, channels):
    alphas = np.full((3, 96, 128), 255, np.uint8)
    alphas[:, :5], alphas[0, :, :9], alphas[1, -7:] = 0, 0, 0
    frames = [np.dstack([f[..., channels], a]) for f, a in zip(bracket, alphas, strict=True)]

    result = np.array(Image.open(fused_file(save_stack(frames, suffix), suffix=suffix)))

    np.testing.assert_array_equal(result[..., -1], alphas[2])
    expected = np.atleast_3d(fusekit.fuse([frame[..., channels] for frame in bracket]))
    assert np.abs(result[5:, :, :-1] - expected[5:].astype(int)).mean() < 2.5


def test_a_stack_cut_between_pages_is_refused(bracket, tmp_path, refusal):
    path = tmp_path / "stack.tif"
    first, *others = map(Image.fromarray, bracket * 2)
    first.save(path, save_all=True, append_images=others)
    with tifffile.TiffFile(path) as tiff:
        end = tiff.pages[4].offset
    path.write_bytes(path.read_bytes()[:end])

    assert "stack.tif is truncated or damaged after page 4" in refusal(path)


@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "bmp", "ppm"])
def test_a_cut_file_of_any_format_is_refused(bracket, save_stack, refusal, suffix):
    folder = save_stack(bracket, suffix)
    path = folder / f"frame2.{suffix}"
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])

    assert f"frame2.{suffix} is " in refusal(folder)


@pytest.mark.parametrize("compression", ["lzw", "zlib", "zstd", "packbits", "jpeg"])
def test_a_tiff_cut_inside_its_pixels_is_refused(bracket, tmp_path, refusal, compression):
    tifffile.imwrite(path := tmp_path / "a.tif", bracket[1], compression=compression)
    path.write_bytes(path.read_bytes()[:-1000])

    assert "a.tif is truncated" in refusal(path, path)


@pytest.mark.parametrize(
    ("samples", "options", "cause"),
    [
        (np.zeros((2, 8, 8), np.int16), {}, "int16 samples"),
        (np.full((2, 8, 8), np.nan, np.float32), {}, "NaN"),
    ],
)
def test_an_ambiguous_tiff_is_refused_with_its_cause(tmp_path, refusal, samples, options, cause):
    tifffile.imwrite(tmp_path / "stack.tif", samples, **options)

    assert cause in refusal(tmp_path / "stack.tif")


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_frames_with_different_profiles_are_brought_to_one(inputs, tmp_path, dtype):
    wide = Image.open(inputs / "icc-adobe-rgb" / "frame2.jpg")
    (profile := tmp_path / "wide.icc").write_bytes(wide.info["icc_profile"])
    plain = np.array(ImageCms.profileToProfile(wide, str(profile), ImageCms.createProfile("sRGB")))
    unit = dtype(np.iinfo(dtype).max // 255)
    tifffile.imwrite(tmp_path / "1.tif", plain * unit)
    tifffile.imwrite(tmp_path / "2.tif", np.array(wide) * unit, iccprofile=profile.read_bytes())

    sources = load_sources(tmp_path)

    assert np.abs(np.array(wide, int) - plain).mean() > 3
    assert sources.headers.profile is None
    assert np.abs(sources.images[1] / unit - plain).mean() < 0.5


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_sensitivity_flash_and_position_carry_over(bracket, save_stack, fused_file, suffix):
    exif = Image.Exif()
    exif[0x8769], exif[0x8825] = {0x8827: 400, 0x9209: 16}, {1: "N", 2: (52.0, 12.0, 3.5)}

    with Image.open(fused_file(save_stack(bracket, "jpg", exif=exif), suffix=suffix)) as result:
        shot, position = (result.getexif().get_ifd(tag) for tag in (0x8769, 0x8825))

    assert (shot[0x8827], shot[0x9209]) == (400, 16)
    assert (position[1], position[2]) == ("N", (52, 12, 3.5))


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [
        ("CMYK", "a.tif", {}),
        ("P", "a.gif", {}),
        ("1", "a.tif", {}),
        ("CMYK", "a.jpg", {}),
        ("P", "a.bmp", {}),
        ("LA", "a.png", {}),
        ("RGBA", "a.webp", {"lossless": True}),
        ("RGB", "a.jpg", {"progressive": True}),
        ("RGB", "a.tif", {"compression": "jpeg"}),
        ("RGB", "jpeg.heic", {"format": "JPEG"}),
    ],
)
def test_other_modes_are_read_as_pillow_reads_them(bracket, tmp_path, mode, name, options):
    Image.fromarray(bracket[1]).convert(mode).save(tmp_path / name, **options)
    expected = Image.open(tmp_path / name).convert("L" if mode in ("1", "LA") else "RGB")

    assert np.abs(read_image(tmp_path / name) - np.array(expected, int)).mean() < 0.5


def test_a_ycbcr_tiff_gives_its_colours(bracket, tmp_path):
    Image.fromarray(bracket[1]).convert("YCbCr").save(tmp_path / "a.tif")

    assert np.abs(read_image(tmp_path / "a.tif") - bracket[1].astype(int)).mean() < 2


@pytest.mark.parametrize("channels", [1, 2])
def test_gray_jpeg_xl_is_read(bracket, tmp_path, channels):
    samples = np.dstack([bracket[1][..., 1], np.full((96, 128), 200, np.uint8)])[..., :channels]
    (tmp_path / "a.jxl").write_bytes(imagecodecs.jpegxl_encode(samples.copy(), lossless=True))

    np.testing.assert_array_equal(read_image(tmp_path / "a.jxl"), samples[..., 0])


def test_lab_colour_is_refused(tmp_path, refusal):
    Image.new("LAB", (8, 8)).save(tmp_path / "a.tif")

    assert "Lab colour" in refusal(tmp_path / "a.tif", tmp_path / "a.tif")


def test_a_shot_saved_as_raw_and_jpeg_is_not_taken_twice(bracket, save_stack, refusal):
    folder = save_stack(bracket, "jpg")
    (folder / "frame1.NEF").write_bytes(b"II*\0")

    assert "frame1.NEF and frame1.jpg" in refusal(folder)


@pytest.mark.parametrize(
    ("name", "module", "extra"), [("a.CR2", "rawpy", "raw"), ("a.heic", "pillow_heif", "heic")]
)
def test_a_missing_extra_is_named(tmp_path, refusal, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    (tmp_path / name).write_bytes(b"\0\0\0\x18ftypheic")

    assert f"'{extra}' extra" in refusal(tmp_path / name, tmp_path / name)


def write_dng(path, level, neutral):
    """Write a gray scene as a camera whose red and blue are half as sensitive as its green."""
    mosaic = np.tile(np.array([[1, 2], [2, 1]], np.uint16) * level // 2, (32, 48))
    identity = [value for row in np.eye(3, dtype=int) for each in row for value in (each, 1)]
    tags = [
        (271, "s", 0, "Example", True),
        (33421, "H", 2, (2, 2), True),
        (33422, "B", 4, (0, 1, 1, 2), True),
        (50706, "B", 4, (1, 4, 0, 0), True),
        (50717, "H", 1, 4000, True),
        (50721, "2i", 9, identity, True),
        (50728, "2I", 3, (neutral, 100, 100, 100, 50, 100), True),
    ]
    tifffile.imwrite(path, mosaic, photometric="cfa", extratags=tags)


def test_a_raw_stack_has_one_white_balance_and_keeps_its_exposures(tmp_path):
    pytest.importorskip("rawpy")
    write_dng(tmp_path / "1.dng", level=200, neutral=50)
    write_dng(tmp_path / "2.dng", level=800, neutral=80)

    colors = [image[32, 48] / 65535 for image in load_sources(tmp_path).images]

    srgb = 1.055 * np.array([[0.05] * 3, [0.2] * 3]) ** (1 / 2.4) - 0.055
    np.testing.assert_allclose(colors, srgb, atol=0.01)


def test_a_real_raw_file_is_developed(mirror, tmp_path, fused):
    pytest.importorskip("rawpy")
    source = next((mirror / RAW).glob("*.KDC"))
    result = fused(source, shutil.copy(source, tmp_path))

    assert (result.shape, result.dtype) == ((512, 768, 3), np.uint16)
    assert only_page(source).shot.f_number == 6.2  # As ExifTool reads it.


def test_a_real_heic_file_is_upright_with_its_profile_and_camera(mirror, fused_file):
    pytest.importorskip("pillow_heif")
    source = mirror / HEIC / "arrow.heic"

    with Image.open(fused_file(source, source, "--method", "mean", suffix="jpg")) as result:
        assert result.size == (3024, 4032)
        assert result.getexif()[0x0110] == "iPhone 8 Plus"
        assert result.getexif().get(0x0112, 1) == 1
        assert result.info["icc_profile"][16:20] == b"RGB "
