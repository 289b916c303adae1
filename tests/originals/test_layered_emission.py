"""`layered` on fluorescence, where no point of light may be lost."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from skimage import data
from skimage.metrics import peak_signal_noise_ratio as psnr

import fusekit
from fusekit.image.reading import read_image
from fusekit.simulate import Layer, focus_stack, random_matte

STACKS = Path(__file__).parents[1] / "stacks"
SLICES, OFFSET = 9, 100


def beads(is_confocal):
    """Return photon counts of 81 beads at random depths, and the beads' rows and columns."""
    random = np.random.default_rng(0)
    places = np.mgrid[12:150:16, 12:150:16].reshape(2, -1) + random.integers(-3, 4, (2, 81))
    depths, light = random.integers(SLICES, size=81), np.full((SLICES, 160, 160), 5.0)
    for depth in range(SLICES):
        plane = np.zeros((160, 160))
        plane[*places[:, depths == depth]] = random.uniform(3e3, 2e4, (depths == depth).sum())
        for index, away in enumerate(abs(np.arange(SLICES) - depth)):
            spread, kept = (0.2, np.exp(-(away**2) / 3)) if is_confocal else (0.9, 1)
            light[index] += kept * cv2.GaussianBlur(plane, (0, 0), np.hypot(1.3, spread * away))
    return (random.poisson(light) + OFFSET).astype(np.uint16), places


@pytest.mark.parametrize("is_confocal", [True, False])
def test_beads_keep_their_height_and_nothing_is_below_the_darkest_sample(is_confocal):
    slices, places = beads(is_confocal)

    fused = fusekit.fuse(list(slices), "layered")

    kept = (fused[*places] - OFFSET) / (slices.max(axis=0)[*places] - OFFSET)
    assert np.mean(kept > 0.8) >= 0.97
    assert fused.min() >= slices.min()


def test_a_wide_field_stack_has_less_haze_than_its_maximum_projection():
    slices, _ = beads(is_confocal=False)

    fused = fusekit.fuse(list(slices), "layered")

    assert np.median(fused) - OFFSET < 0.8 * (np.median(slices.max(axis=0)) - OFFSET)


def test_a_confocal_file_gives_its_maximum_projection_and_says_so(cli, tmp_path):
    said = cli("fuse", STACKS / "confocal.tif", "-o", tmp_path / "out.tif").stderr

    assert "optical sections" in said
    expected = tifffile.imread(STACKS / "confocal.tif").max(axis=0)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out.tif"), expected)


def test_the_kind_of_specimen_can_be_stated():
    slices, _ = beads(is_confocal=False)

    sectioned = fusekit.fuse(list(slices), "layered", specimen="sectioned")
    opaque = fusekit.fuse(list(beads(is_confocal=True)[0]), "layered", specimen="opaque")

    np.testing.assert_array_equal(sectioned, slices.max(axis=0))
    assert OFFSET <= opaque.min() < beads(is_confocal=True)[0].max(axis=0).min()


def test_stars_get_no_halos():
    sharp = read_image(STACKS / "dark-field" / "03.png")

    assert np.abs(fusekit.fuse(STACKS / "dark-field") - sharp.astype(float)).mean() < 0.05


def test_a_photograph_with_one_black_frame_is_not_taken_for_sections():
    front, back = (photo()[60:220, 120:280] for photo in (data.chelsea, data.astronaut))
    layers = [Layer(front, 0, random_matte((160, 160), seed=4)), Layer(back, 5)]
    (near, far), truth, _ = focus_stack(layers, noise=0.002)

    fused = fusekit.fuse([near, near, far, far, 0 * far], "layered")

    assert psnr(truth, fused) > psnr(truth, np.maximum(near, far)) + 5
