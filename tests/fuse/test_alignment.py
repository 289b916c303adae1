import numpy as np
import pytest
from scipy import ndimage
from skimage import data, transform

import fusekit
from fusekit.fusion.corrections.alignment import Alignment
from fusekit.fusion.corrections.motion import Rules
from fusekit.fusion.loading import load_sources

MEFB = "xingchenzhang/MEFB/9e185bf88de280b12a2d9a2ff12d66e40bc1ff91/input"
BOARD = "PetteriAimonen/focus-stack/d8532c82b33ed2123c655c4d2482db55e2e0fc9e/examples/pcb"
PEYROU = "arpesenti/exposure_fusion/95f6c2b437766de5dbee3d21aadf7f30a19c2f8f/samples"
PHOTO = data.coffee()[50:350, 100:500]


def similarity(degrees=0.0, scale=1.0, shift=(0, 0), shape=PHOTO.shape):
    """Turn and scale about the centre, and then shift."""
    centre = np.array(shape[1::-1]) / 2
    about = transform.SimilarityTransform(rotation=np.radians(degrees), scale=scale)
    before, after = (
        transform.SimilarityTransform(translation=t) for t in (-centre, centre + shift)
    )
    return (before + about + after).params


def shot(image, matrix, gain=1.0):
    """Photograph an image again, so that what was at x is at ``matrix @ x``."""
    moved = transform.warp(image, np.linalg.inv(matrix), order=3, mode="reflect")
    return (255 * gain * moved).clip(0, 255).round().astype(np.uint8)


def motions(frames, motion="similarity", reference=0):
    frames, order = [np.atleast_3d(frame) for frame in frames], range(len(frames))
    labels = [f"frame {index}" for index in order]
    rules = Rules(motion=motion)
    found = Alignment(frames, order, reference, frames[0].shape, labels, rules).matrices
    return [found[index] @ np.linalg.inv(found[reference]) for index in order]


def corner_error(found, expected, shape=PHOTO.shape):
    corners = [(x, y) for x in (0, shape[1]) for y in (0, shape[0])]
    ours, theirs = (transform.ProjectiveTransform(each)(corners) for each in (found, expected))
    return np.linalg.norm(ours - theirs, axis=1).max()


@pytest.mark.parametrize("gain", [0.2, 3])
@pytest.mark.parametrize(
    ("motion", "move"),
    [
        ("shift", similarity(shift=(3.3, -5.6))),
        ("shift", similarity(shift=(-70.5, 41.2))),
        ("similarity", similarity(1, 1, (7, 0))),
        ("similarity", similarity(-4, 1.04, (-20, 12))),
    ],
)
def test_a_move_is_recovered_across_exposures(motion, move, gain):
    assert corner_error(motions([PHOTO, shot(PHOTO, move, gain)], motion)[1], move) < 0.2


@pytest.mark.parametrize("gain", [0.2, 3])
def test_only_a_homography_follows_a_change_of_perspective(gain):
    move = np.array([[1.01, 0.01, -3], [-0.005, 0.99, 4], [4e-5, -3e-5, 1]])
    frames = [PHOTO, shot(PHOTO, move, gain)]

    assert corner_error(motions(frames, "homography")[1], move) < 0.5
    assert corner_error(motions(frames, "shift")[1], move) > 3


def test_shift_only_neither_turns_nor_scales():
    found = motions([PHOTO, shot(PHOTO, similarity(0.3, 1, (4, 2)))], "shift")[1]

    np.testing.assert_allclose(found[:2, :2], np.eye(2), atol=1e-9)


def test_a_large_frame_is_aligned_to_a_fraction_of_its_own_pixels():
    large = transform.rescale(data.camera()[100:300], 4, order=3)
    move = similarity(0.5, 1.01, (21.3, -9.4), large.shape)
    found = motions([shot(large, np.eye(3)), shot(large, move, 0.5)])[1]

    assert corner_error(found, move, large.shape) < 0.2


def test_a_moving_subject_does_not_pull_the_frame_along():
    move = similarity(0.5, 1, (3, 2))
    frame = shot(PHOTO, move)
    frame[80:220, 100:260] = frame[84:224, 105:265].copy()

    assert corner_error(motions([PHOTO, frame])[1], move) < 0.2


def test_focus_breathing_is_followed_from_frame_to_frame():
    blurs = np.array([ndimage.gaussian_filter(PHOTO, (s, s, 0)) for s in np.arange(7)])
    rows, columns = np.indices(PHOTO.shape[:2])
    depth = columns * 7 // PHOTO.shape[1]
    moves = [similarity(0, 1 + 0.008 * (focus - 3), (focus - 3, 0)) for focus in range(7)]
    frames = [shot(blurs[abs(depth - k), rows, columns], move) for k, move in enumerate(moves)]

    assert max(map(corner_error, motions(frames, reference=3), moves)) < 0.5


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32, np.float64])
@pytest.mark.parametrize("channels", [slice(None), 1], ids=["colour", "gray"])
def test_the_result_is_the_area_that_all_frames_show(dtype, channels):
    white = np.iinfo(dtype).max if np.dtype(dtype).kind == "u" else 1
    scene = (PHOTO[..., channels] / 255 * white).astype(dtype)
    frames = [scene[10:280, :380], scene[4:274, 8:388], scene[:270, 13:393]]

    result = fusekit.fuse(frames, "mean", align=True)

    assert (result.dtype, result.shape) == (dtype, scene[10:270, 13:380].shape)
    assert np.abs(result / white - scene[10:270, 13:380] / white).mean() < 0.5 / 255


def test_a_stated_model_is_named_and_crops(cli, save_stack, tmp_path):
    moves = [similarity(shift=(4, 0)), np.eye(3), similarity(shift=(0, 0))]
    folder = save_stack([shot(PHOTO, m, g) for m, g in zip(moves, (0.5, 1, 2), strict=True)])

    said = cli("fuse", folder, "--motion", "shift", "-o", tmp_path / "aligned.png").stderr

    assert "by shift, moving frames by up to 4.0 pixels, and cropped to 396x300" in said


@pytest.mark.parametrize(
    "stray",
    [data.astronaut()[:300, :400], np.zeros_like(PHOTO), shot(PHOTO, similarity(14)), PHOTO[::-1]],
    ids=["another scene", "black", "turned far", "upside down"],
)
@pytest.mark.parametrize("place", [0, 2])
def test_a_frame_that_does_not_belong_is_named(save_stack, refusal, stray, place):
    frames = [PHOTO, PHOTO, PHOTO]
    frames[place] = stray

    message = refusal(save_stack(frames), "--align", "--task", "focus", "--one-stack")

    assert f"frame{place + 1}.png cannot be aligned" in message


@pytest.mark.parametrize("scene", ["507", "Chair", "flowerGate", "Igloo", "Night", "Sky"])
def test_a_moved_mefb_frame_is_found_again(mirror, scene):
    dark, bright = sorted(load_sources(mirror / MEFB / scene).images, key=np.mean)
    move = similarity(1, 1, (7, 0), dark.shape)
    unmoved, moved = (motions([dark, frame])[1] for frame in (bright, shot(bright, move)))

    assert corner_error(moved, move @ unmoved, dark.shape) <= 0.3


@pytest.mark.parametrize("scene", ["Balloons", "Door"])
def test_a_bracket_with_one_small_patch_in_common_is_refused(mirror, refusal, fused, scene):
    assert "does not fix the corners" in refusal(mirror / MEFB / scene, "--motion", "similarity")
    assert fused(mirror / MEFB / scene, "--motion", "shift").ndim == 3


def test_the_circuit_board_breathes_as_matched_keypoints_say(mirror):
    found = motions(load_sources(mirror / BOARD).images, reference=3)
    scales = sorted(np.sqrt(np.linalg.det(matrix[:2, :2])) for matrix in found)

    assert [scales[0], scales[-1]] == pytest.approx([0.981, 1.017], abs=0.004)


def test_the_real_bracket_is_shifted_as_matched_keypoints_say(mirror):
    paths = [mirror / PEYROU / f"peyrou_{name}.jpg" for name in ("over", "mean", "under")]
    shifts = [600 - (matrix @ (600, 400, 1))[0] for matrix in motions(load_sources(paths).images)]

    assert shifts == pytest.approx([0, 5, 11], abs=1)
