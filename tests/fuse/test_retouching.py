"""Stuck pixels and dust are removed from a focus stack, and what is in the scene stays."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from skimage import data

import fusekit

STACKS = Path(__file__).parents[1] / "stacks"
BACKDROP, STAR, SPECK = 170, (20, 30), (200, 290)


def sweep(breathing=0.0):
    """Five frames of a subject on a plain backdrop, which has a bright point and a dark speck."""
    scene = np.full((240, 320, 3), BACKDROP, np.float32)
    scene[50:190, 70:250] = data.astronaut()[60:200, 140:320]
    scene[STAR] = 255
    cv2.circle(scene, SPECK[::-1], 3, (60, 60, 60), -1)
    frames = []
    for index in range(5):
        frame = cv2.GaussianBlur(scene, (0, 0), 0.01 + 0.7 * abs(index - 2))
        zoom = cv2.getRotationMatrix2D((160, 120), 0, 1 + breathing * (index - 2))
        frames.append(cv2.warpAffine(frame, zoom, (320, 240), borderMode=cv2.BORDER_REPLICATE))
    return frames + np.random.default_rng(0).normal(0, 1, (5, *scene.shape))


def as_bytes(frames):
    return list(frames.clip(0, 255).round().astype(np.uint8))


def test_stuck_pixels_leave_no_trails(cli, tmp_path):
    def stuck_in_frames(*words):
        folder = tmp_path / "".join(words)
        said = cli(
            "fuse",
            STACKS / "hot-pixels",
            "--no-align",
            "--method",
            "max",
            *words,
            "-o",
            folder / "out.tif",
        ).stderr
        return said, (tifffile.imread(folder / "out.tif") == (255, 60, 60)).all(axis=2).sum()

    said, left = stuck_in_frames()

    assert "Removed stuck pixels: 12." in said
    assert left == 0
    assert stuck_in_frames("--no-retouch")[1] == 12


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_hot_dead_and_interpolated_pixels_go_and_a_star_stays(save_stack, suffix):
    frames = sweep()
    frames[:, 10, 100] += 60
    frames[:, 0, 0] = frames[:, 220, 40] = 0
    frames[:, 214:217, 149:152, 1] += 80 * np.outer([0.3, 1, 0.3], [0.3, 1, 0.3])

    result = fusekit.fuse(save_stack(as_bytes(frames), suffix, quality=95), "max")

    for row, column in (10, 100), (0, 0), (220, 40), (215, 150), (215, 151):
        np.testing.assert_allclose(result[row, column], BACKDROP, atol=15)
    assert result[STAR].min() > 235


def test_a_z_stack_loses_its_hot_pixel_and_nothing_else(tmp_path):
    slices = tifffile.imread(STACKS / "confocal.tif")
    expected = slices.max(axis=0)
    slices[:, 5, 7] += 600
    tifffile.imwrite(tmp_path / "z.tif", slices, photometric="minisblack")

    result = fusekit.fuse(tmp_path / "z.tif", "max")

    assert np.argwhere(result != expected).tolist() == [[5, 7]]
    assert result[5, 7] < 130


def test_stars_that_go_through_focus_are_untouched():
    folder = STACKS / "dark-field"

    assert np.array_equal(fusekit.fuse(folder, "max"), fusekit.fuse(folder, "max", retouch=False))


def test_points_stay_in_frames_that_hardly_differ_unless_asked(save_stack):
    folder = save_stack(as_bytes(sweep()[[2, 2, 2]]))

    assert fusekit.fuse(folder, "max", "focus")[STAR].min() > 250
    assert fusekit.fuse(folder, "max", "focus", retouch=True)[STAR].max() < 180


def test_arrays_are_retouched_only_on_request():
    frames = (sweep() / 255).clip(0, 1).astype(np.float32)
    frames[:, 10, 100] = 1

    plain, retouched = (fusekit.fuse(list(frames), "max", "focus", retouch=r) for r in (None, True))

    assert plain[10, 100].min() == 1
    np.testing.assert_allclose(retouched[10, 100], BACKDROP / 255, atol=0.02)
    assert frames[:, 10, 100].min() == 1


@pytest.mark.parametrize(("sigma", "depth"), [(1.5, 0.5), (5, 0.2)])
def test_dust_leaves_no_trail_and_a_speck_in_the_scene_stays(save_stack, sigma, depth):
    rows, columns = np.ogrid[-205:35, -35:285]
    shadow = 1 - depth * np.exp(-(rows**2 + columns**2) / (2 * sigma**2))
    folder, around = save_stack(as_bytes(sweep(0.012) * shadow[..., None])), np.s_[190:220, 20:50]

    result, dusty = (fusekit.fuse(folder, "laplacian", retouch=r) for r in (None, False))

    assert dusty[around].min() < BACKDROP - 25
    assert result[around].min() > BACKDROP - 7
    assert result[SPECK].max() < 90


def test_a_bracket_is_not_retouched(refusal, inputs):
    assert "Retouching is for focus stacks" in refusal(inputs / "clean", "--retouch")
