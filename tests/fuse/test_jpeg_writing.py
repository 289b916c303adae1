from io import BytesIO

import numpy as np
import pytest
from PIL import Image as Pillow
from skimage import data

from fusekit.image.io.writing import write_image
from fusekit.image.reading import read_image


def in_one_piece(pixels):
    file = BytesIO()
    Pillow.fromarray(pixels).save(file, "JPEG", quality=95, subsampling=0)
    return np.array(Pillow.open(file))


@pytest.mark.parametrize("channels", [np.s_[:], 1], ids=["rgb", "gray"])
@pytest.mark.parametrize("size", [(1, 1), (5, 1), (8, 40), (9, 40), (203, 37)])
def test_strips_decode_as_a_jpeg_that_was_compressed_whole(tmp_path, monkeypatch, size, channels):
    monkeypatch.setattr("fusekit.image.io.jpeg_encoding._MOST_BLOCKS", 9)  # Markers repeat after 8.
    pixels = data.coffee()[: size[0], : size[1], channels]

    write_image(tmp_path / "out.jpg", pixels)

    np.testing.assert_array_equal(read_image(tmp_path / "out.jpg"), in_one_piece(pixels))


@pytest.mark.parametrize("size", [(70, 65500), (65500, 70)])
def test_the_longest_sides_fit_between_restart_markers(tmp_path, size):
    pixels = np.resize(data.camera(), size)

    write_image(tmp_path / "out.jpg", pixels)

    with Pillow.open(tmp_path / "out.jpg") as written:
        np.testing.assert_array_equal(written, in_one_piece(pixels))


def test_a_profile_that_holds_markers_is_kept_whole(tmp_path):
    profile = b"\xff\xdb\xff\xc0\xff\xda" * 20_000  # It takes two segments.

    write_image(tmp_path / "out.jpg", data.coffee(), profile)

    with Pillow.open(tmp_path / "out.jpg") as written:
        assert written.info["icc_profile"] == profile
        np.testing.assert_array_equal(written, in_one_piece(data.coffee()))
