"""What phones and cameras leave in a folder: odd JPEGs, flipped orientations and videos."""

import numpy as np
import pytest
from PIL import Image

import fusekit
from fusekit.image.io.headers import Headers
from fusekit.image.reading import read_image


@pytest.fixture(scope="module")
def jpeg(inputs):
    return (inputs / "clean-jpeg" / "frame2.jpg").read_bytes()


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1),
        lambda data: data[:-2] + bytes(500) + data[-2:],
        lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\2"),
        lambda data: data + b"\0\0\0\x18ftypmp42",
    ],
    ids=["stray bytes in the header", "padding", "unknown JFIF version", "motion photo"],
)
def test_a_harmless_oddity_changes_no_pixel(inputs, jpeg, tmp_path, change):
    (tmp_path / "a.jpg").write_bytes(change(jpeg))

    expected = Image.open(inputs / "clean-jpeg" / "frame2.jpg")
    np.testing.assert_array_equal(read_image(tmp_path / "a.jpg"), expected)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data[:4000] + bytes(900) + data[4900:],
        lambda data: data[:4000] + data[4900:],
        lambda data: data[:4000] + data[2000:],
        lambda data: data[:6000] + bytes(len(data) - 6000),
        lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\2")[:6000],
    ],
    ids=["zeroed", "gap", "repeat", "half copied", "cut, after a harmless oddity"],
)
def test_damage_inside_the_scan_is_refused(jpeg, tmp_path, change):
    (tmp_path / "a.jpg").write_bytes(change(jpeg))

    with pytest.raises(fusekit.InputError, match="truncated or damaged"):
        read_image(tmp_path / "a.jpg")


@pytest.mark.parametrize("width", [96, 128], ids=["square", "wide"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
@pytest.mark.parametrize("is_true", [True, False])
def test_the_odd_orientation_counts_only_if_it_is_true(
    bracket, tmp_path, width, orientation, turns, is_true
):
    first, *others = frames = [frame[:, :width] for frame in bracket]
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(first, turns * is_true)).save(tmp_path / "0.png", exif=exif)
    for number, frame in enumerate(others, start=1):
        Image.fromarray(frame).save(tmp_path / f"{number}.png")

    np.testing.assert_array_equal(Headers(tmp_path, adapt=True).decode(0).pixels, frames[0])


@pytest.mark.parametrize(
    ("start", "kind"),
    [
        (b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom", "a video"),
        (b"\0\0\0\x14ftypqt  \0\0\0\0qt  ", "a video"),
        (b"\0\0\0\x1cftypavif\0\0\0\0avifmif1miaf", "an AVIF image"),
    ],
)
def test_what_is_not_heic_is_named(refusal, tmp_path, start, kind):
    (path := tmp_path / "clip").write_bytes(start)

    assert f"clip is {kind}" in refusal(path, path)
