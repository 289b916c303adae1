"""The files of a focus stack are given one brightness and colour, if the light flickered."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy import ndimage
from skimage import data
from skimage.metrics import peak_signal_noise_ratio as psnr

import fusekit
from fusekit.image.reading import read_image

STACKS = Path(__file__).parents[1] / "stacks"
SCENE = data.coffee()[50:290, 100:420] * 0.8 + 10
GAINS = np.array([[1, 1, 1], [0.9, 0.93, 0.96], [1, 1, 1], [1.1, 1.06, 1.08], [1, 1, 1]])


def sweep(scene=SCENE, gamma=1.0):
    stripes = (np.arange(scene.shape[1]) * 5 // scene.shape[1])[:, None]
    blurred = ndimage.gaussian_filter(scene**gamma, (3, 3, 0)) ** (1 / gamma)
    return np.array([np.where(stripes == index, scene, blurred) for index in range(5)])


def as_bytes(frames):
    return list(frames.clip(0, 255).round().astype(np.uint8))


def test_a_misfired_flash_leaves_no_dark_band(fused):
    truth = read_image(STACKS / "flash-misfire-truth.png")

    assert psnr(truth, fused(STACKS / "flash-misfire")) > 40
    assert psnr(truth, fused(STACKS / "flash-misfire", "--no-balance")) < 35


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f4", 1)])
def test_flicker_in_brightness_and_colour_is_undone(dtype, white):
    steady, flickering = (
        list((frames * white / 255).astype(dtype))
        for frames in (sweep(), sweep() * GAINS[:, None, None])
    )

    result = fusekit.fuse(flickering, "gff", "focus", balance=True)

    assert psnr(fusekit.fuse(steady, "gff", "focus"), result, data_range=white) > 48


def test_frames_are_balanced_to_their_mean_without_a_misfire():
    gains = np.array([0.92, 1.04, 1.04, 0.7, 1])  # The other four have a mean of 1.

    frames = as_bytes(SCENE * gains[:, None, None, None])

    result = fusekit.fuse(frames, "mean", "focus", balance=True)

    assert result.mean() == pytest.approx(SCENE.mean(), rel=0.004)


def test_frames_are_balanced_to_a_stated_reference():
    frames = as_bytes(sweep() * GAINS[:, None, None])

    result = fusekit.fuse(frames, "mean", "focus", balance=True, reference=1)

    np.testing.assert_allclose(result.mean((0, 1)), SCENE.mean((0, 1)) * GAINS[1], rtol=0.005)


def test_a_clipped_backdrop_stays_white(save_stack):
    frames = sweep() * GAINS[:, None, None]
    frames[:, :80] = 255

    result = fusekit.fuse(save_stack(as_bytes(frames)), "mean")

    assert (result[:80] == 255).all()


@pytest.mark.parametrize("gamma", [1, 2.2])
def test_blur_is_no_flicker(save_stack, gamma):
    frames = as_bytes(sweep(np.dstack([data.gravel()[:240, :320] / 1] * 3), gamma))

    assert np.array_equal(fusekit.fuse(save_stack(frames), "mean"), fusekit.fuse(frames, "mean"))


def test_a_microscopes_slices_keep_their_levels(tmp_path):
    slices = np.array(as_bytes(sweep() * GAINS[:, None, None]))[..., 0]
    tifffile.imwrite(tmp_path / "z.tif", slices, photometric="minisblack")

    result = fusekit.fuse(tmp_path / "z.tif", "mean", "focus")

    np.testing.assert_allclose(result, slices.mean(axis=0), atol=0.51)


def test_frames_far_apart_are_balanced_only_on_request(save_stack):
    frames = as_bytes(np.array([SCENE * 0.4, SCENE, SCENE]))
    folder = save_stack(frames)

    plain, balanced = (fusekit.fuse(folder, "mean", "focus", balance=b) for b in (None, True))

    np.testing.assert_allclose(plain, np.mean(frames, axis=0), atol=0.51)
    np.testing.assert_allclose(balanced, SCENE, atol=2)


def test_a_bracket_is_not_balanced(refusal, inputs):
    assert "undo a bracket" in refusal(inputs / "clean", "--balance")
