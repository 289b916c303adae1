"""Tags in and out, read back by Pillow."""

from datetime import datetime

import imagecodecs
import numpy as np
import pytest
from PIL import Image, IptcImagePlugin
from PIL.TiffImagePlugin import IFDRational

from fusekit.image.io.writing import write_image
from fusekit.image.reading import only_page, read_image

EVERY_FORMAT = pytest.mark.parametrize("suffix", ["tif", "png", "jpg"])
EXIF, GPS = 0x8769, 0x8825


def camera_exif():
    exif = Image.Exif()
    exif[EXIF] = {
        0x9003: "2020:01:02 03:04:05",
        0x9291: "25",
        0x829A: IFDRational(1, 250),
        0x829D: IFDRational(28, 5),
        0x8827: 400,
        0x9204: IFDRational(-2, 3),
    }
    return exif


@EVERY_FORMAT
def test_text_position_and_resolution_carry_over(fused_file, inputs, suffix):
    source = Image.open(inputs / "rich-tags" / "frame2.jpg")
    result = Image.open(fused_file(inputs / "rich-tags", suffix=suffix))
    exif = result.getexif()

    assert exif[0x8298].encode("latin-1").decode() == "© 2020 Café Exemple 写真"
    assert exif.get_ifd(GPS) == source.getexif().get_ifd(GPS)
    assert (exif.get_ifd(GPS)[5], exif.get_ifd(GPS)[6]) == (b"\1", 12.5)
    assert result.info["xmp"] == source.info["xmp"]
    assert result.info["dpi"] == pytest.approx((300, 150), abs=0.02)


@EVERY_FORMAT
def test_iptc_survives_each_format(fused_file, bracket, save_stack, suffix):
    record = b"\x1c\x02\x19\x00\x06coffee"
    body = b"Photoshop 3.0\x008BIM\x04\x04\0\0\0\0\0\x0b" + record + b"\0"
    folder = save_stack(bracket, "jpg", extra=b"\xff\xed\0" + bytes([len(body) + 2]) + body)
    between = fused_file(folder, suffix=suffix)
    copy = between.rename(between.with_stem("copy"))

    result = Image.open(fused_file(copy, copy, "--method=mean", suffix="jpg"))

    assert IptcImagePlugin.getiptcinfo(result) == {(2, 25): b"coffee"}


def test_a_unicode_comment_follows_the_byte_order(fused_file, bracket, save_stack):
    exif = Image.Exif()
    exif.endian, exif[EXIF] = ">", {0x9286: b"UNICODE\0" + "写真".encode("utf-16-be")}

    result = Image.open(fused_file(save_stack(bracket, "jpg", exif=exif), suffix="jpg")).getexif()

    assert result.endian == "<"
    assert result.get_ifd(EXIF)[0x9286][8:].decode("utf-16-le") == "写真"


def test_xmp_keeps_nothing_that_is_false_of_the_result(fused_file, bracket, save_stack):
    xmp = (
        b'<rdf:Description tiff:Orientation="6" hdrgm:Version="1.0" xmp:Rating="4">'
        b"<Container:Directory><Container:Item/></Container:Directory></rdf:Description>"
    )

    result = Image.open(fused_file(save_stack(bracket, "jpg", xmp=xmp), suffix="jpg"))

    assert result.info["xmp"] == b'<rdf:Description xmp:Rating="4"></rdf:Description>'


def test_a_heic_with_large_exif_keeps_its_camera(fused, fused_file, inputs):
    pytest.importorskip("pillow_heif")
    result = Image.open(fused_file(inputs / "big-exif-heic", suffix="jpg"))

    assert result.getexif()[0x0110] == "Example Camera"
    assert np.abs(np.array(result, int) - fused(inputs / "clean")).mean() <= 4


def test_a_tag_too_long_for_jpeg_costs_only_itself(bracket, tmp_path):
    tags = {"UserComment": ("undefined", bytes(70_000)), "Model": ("string", "Example")}

    write_image(tmp_path / "a.jpg", bracket[1], tags=tags)

    assert Image.open(tmp_path / "a.jpg").getexif()[0x0110] == "Example"


def save_jxl(path, image, exif, is_compressed):
    def box(name, body):
        return (len(body) + 8).to_bytes(4) + name + body

    tags = bytes(4) + exif.tobytes()[6:]
    packed = b"Exif" + imagecodecs.brotli_encode(tags)
    encoded = imagecodecs.jpegxl_encode(image, lossless=True, usecontainer=True)
    path.write_bytes(encoded + (box(b"brob", packed) if is_compressed else box(b"Exif", tags)))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp", "a.heic", "a.jxl", "b.jxl"])
def test_the_shot_is_read_from_every_format(bracket, tmp_path, name):
    path, picture, exif = tmp_path / name, Image.fromarray(bracket[1]), camera_exif()
    if path.suffix == ".heic":
        pytest.importorskip("pillow_heif").from_pillow(picture).save(path, exif=exif.tobytes())
    elif path.suffix == ".jxl":
        save_jxl(path, bracket[1], exif, is_compressed=path.stem == "b")
    else:
        picture.save(path, exif=exif.tobytes())

    time, *settings = only_page(path).shot

    assert time == datetime(2020, 1, 2, 3, 4, 5, 250_000)
    assert settings == pytest.approx([1 / 250, 5.6, 400, -2 / 3])


@EVERY_FORMAT
def test_damaged_tags_never_cost_the_picture(bracket, tmp_path, suffix):
    exif, generator = camera_exif(), np.random.default_rng(0)
    exif.update({0x010F: "Example", 0x011A: 300.0, 0x011B: 300.0, 0x0128: 2, GPS: {6: 12.5}})
    whole, picture = np.frombuffer(exif.tobytes(), np.uint8), Image.fromarray(bracket[1][:8, :8])
    for _ in range(300):
        block = whole.copy()
        block[generator.integers(6, len(block), 6)] = generator.integers(0, 13, 6)
        picture.save(tmp_path / "a.jpg", exif=block.tobytes())
        page = only_page(tmp_path / "a.jpg")

        write_image(tmp_path / f"b.{suffix}", page.decode().pixels, tags=page.tags)

        assert len(page.shot) == 5
        assert read_image(tmp_path / f"b.{suffix}").shape == (8, 8, 3)
