"""Colour that no embedded profile describes, judged through Pillow's colour engine."""

import struct
from io import BytesIO

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

from fusekit.fusion.loading import load_sources
from fusekit.image.io.headers import Headers
from fusekit.image.reading import only_page, read_image

EVERY_FORMAT = pytest.mark.parametrize("suffix", ["tif", "png", "jpg"])
# Linear sRGB to linear Display P3, from the primaries in SMPTE EG 432-1.
TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])


def linear(levels):
    return np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)


def encoded(light):
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


def seen(path):
    """Return a file's 8-bit sRGB colours, as a colour-managed viewer shows them."""
    pixels, profile = read_image(path), only_page(path).profile
    if pixels.dtype != np.uint8 and profile:
        srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
        space = "rgb" if pixels.ndim == 3 else "gray"
        return imagecodecs.cms_transform(
            pixels, profile, srgb, colorspace=space, outcolorspace="rgb", outdtype="u1", flags=256
        )
    if profile:
        picture, srgb = Image.open(path), ImageCms.createProfile("sRGB")
        return np.array(ImageCms.profileToProfile(picture, BytesIO(profile), srgb, 1, "RGB"))
    return pixels * (255 / {"uint8": 255, "uint16": 65535, "float32": 1}[pixels.dtype.name])


def unlikeness(path, picture):
    error = np.atleast_3d(seen(path)) - np.atleast_3d(picture).astype(float)
    if path.suffix == ".jpg":
        error = error.reshape(24, 4, 32, 4, -1).mean(axis=(1, 3))
    return np.abs(error).mean()


@EVERY_FORMAT
@pytest.mark.parametrize(
    ("case", "frame", "tolerance"),
    [("linear-exr", 1, 3), ("png-gamma", 1, 3), ("low-key-prophoto", 0, 1.5)],
)
def test_a_sweep_looks_like_its_picture(
    fused_file, inputs, bracket, case, frame, tolerance, suffix
):
    assert unlikeness(fused_file(inputs / case, suffix=suffix), bracket[frame]) <= tolerance


@EVERY_FORMAT
def test_adobe_rgb_is_known_from_exif(fused, fused_file, inputs, suffix):
    out = fused_file(inputs / "dcf-adobe-rgb", "--method=mean", suffix=suffix)

    assert unlikeness(out, fused(inputs / "clean", "--method=mean")) <= 4


def save_png(path, levels, chunks):
    plain = imagecodecs.png_encode(np.rint(levels * 255).astype(np.uint8))
    with path.open("wb") as file:
        file.write(plain[:33])  # The signature and IHDR.
        for name, body in chunks.items():
            PngImagePlugin.putchunk(file, name, body)
        file.write(plain[33:])


def fixed_point(*values):
    return struct.pack(f">{len(values)}I", *(round(value * 1e5) for value in values))


P3_XY = fixed_point(0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06)


@EVERY_FORMAT
@pytest.mark.parametrize(
    ("chunks", "store"),
    [
        ({b"cICP": bytes([12, 13, 0, 1])}, lambda light: encoded(light @ TO_P3.T)),
        ({b"gAMA": fixed_point(1 / 1.8)}, lambda light: light ** (1 / 1.8)),
        ({b"gAMA": fixed_point(0.5), b"cHRM": P3_XY}, lambda light: (light @ TO_P3.T) ** 0.5),
        ({b"gAMA": fixed_point(1), b"sRGB": b"\0"}, encoded),
    ],
    ids=["cICP", "gAMA", "cHRM", "sRGB overrules"],
)
def test_a_png_is_seen_through_its_chunks(fused_file, bracket, tmp_path, chunks, store, suffix):
    save_png(path := tmp_path / "a.png", store(linear(bracket[1] / 255)), chunks)

    assert unlikeness(fused_file(path, path, "--method=mean", suffix=suffix), bracket[1]) < 1


@pytest.mark.parametrize("channels", [np.s_[:], 1], ids=["colour", "gray"])
def test_a_linear_bracket_fuses_as_its_srgb_twin(
    fused, fused_file, bracket, save_stack, tmp_path, channels
):
    oiio = pytest.importorskip("OpenImageIO")
    frames = [frame[..., channels] for frame in bracket]
    for number, frame in enumerate(frames):
        light = np.atleast_3d(linear(frame / 255)).astype(np.float32)
        oiio.ImageBuf(np.ascontiguousarray(light)).write(str(tmp_path / f"{number}.exr"))

    assert unlikeness(fused_file(tmp_path, suffix="png"), fused(save_stack(frames))) < 1


def test_a_scene_to_be_scored_keeps_its_linear_samples(inputs):
    stored = imagecodecs.png_decode((inputs / "png-gamma" / "frame1.png").read_bytes())

    np.testing.assert_array_equal(load_sources(inputs / "png-gamma").images[0], stored)


def test_a_gamma_of_2_2_is_taken_for_srgb(bracket, tmp_path):
    save_png(tmp_path / "1.png", bracket[1] / 255, {})
    save_png(tmp_path / "2.png", bracket[1] / 255, {b"gAMA": fixed_point(0.45455)})

    np.testing.assert_array_equal(load_sources(tmp_path).images[1], bracket[1])


def test_profiles_are_converted_at_16_bits(tmp_path):
    ramp = np.linspace(0, 1, 3000).reshape(10, 100, 3)
    flat = imagecodecs.cms_profile(
        "rgb", whitepoint=(0.3127, 0.329), primaries=(0.64, 0.33, 0.3, 0.6, 0.15, 0.06), gamma=1.8
    )
    tifffile.imwrite(tmp_path / "1.tif", np.zeros(ramp.shape, np.uint16))
    tifffile.imwrite(tmp_path / "2.tif", np.rint(ramp * 65535).astype(np.uint16), iccprofile=flat)

    error = Headers(tmp_path).decode(1).pixels - encoded(ramp**1.8) * 65535

    assert np.abs(error).max() < 64  # A quarter of an 8-bit level.


def test_a_heic_is_seen_through_its_nclx_box(fused_file, bracket, tmp_path):
    pillow_heif = pytest.importorskip("pillow_heif")
    levels = np.rint(encoded(linear(bracket[1] / 255) @ TO_P3.T) * 255).astype(np.uint8)
    pillow_heif.from_pillow(Image.fromarray(levels)).save(
        path := tmp_path / "a.heic",
        quality=-1,
        chroma=444,
        color_primaries=12,
        transfer_characteristics=13,
    )

    assert unlikeness(fused_file(path, path, "--method=mean"), bracket[1]) < 1


def test_pq_is_refused_by_name(refusal, inputs):
    pytest.importorskip("pillow_heif")

    assert "PQ curve" in refusal(inputs / "pq-heif")


def test_straight_alpha_does_not_brighten_jpeg_xl(fused, inputs):
    result = fused(inputs / "straight-alpha-jxl", "--method=mean")

    assert np.abs(result - fused(inputs / "clean", "--method=mean").astype(int)).mean() <= 1


def test_straight_alpha_does_not_brighten_jpeg_2000(bracket, tmp_path):
    Image.fromarray(np.dstack([bracket[1], np.full((96, 128), 96, np.uint8)])).save(
        tmp_path / "a.jp2"
    )

    np.testing.assert_array_equal(read_image(tmp_path / "a.jp2"), bracket[1])
