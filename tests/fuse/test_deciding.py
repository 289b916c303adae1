"""With no options, files get the task and the corrections that they need, and no others."""

import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from PIL.TiffImagePlugin import IFDRational
from scipy import ndimage
from skimage import data, transform
from skimage.metrics import peak_signal_noise_ratio as psnr

import fusekit
from fusekit import simulate
from fusekit.fusion.loading import load_sources
from fusekit.fusion.task_choice import recognised_task
from fusekit.image.reading import read_image

STACKS = Path(__file__).parents[1] / "stacks"
SCENE, SUBJECT = data.coffee(), data.astronaut()[60:140, 180:260]
STILL = np.eye(3)
TILTED = np.array([[1.01, 0.01, -3], [-0.005, 0.99, 4], [4e-5, -3e-5, 1]])


def move(x, y, degrees=0.0):
    return transform.SimilarityTransform(translation=(x, y), rotation=np.radians(degrees)).params


def view(matrix=STILL, scene=SCENE):
    moved = transform.warp(scene, matrix, order=3, preserve_range=True)
    return moved[50:350, 100:500].round().astype(np.uint8)


def exposed(views, stops=(-2, 0, 2), noise=0.0):
    pairs = enumerate(zip(views, stops, strict=True))
    return [simulate.bracket(each, [ev], noise=noise, seed=seed)[0] for seed, (each, ev) in pairs]


def with_subject(left):
    scene = view()
    scene[200:280, left : left + 80] = SUBJECT
    return scene


def sweep(count=4):
    stripes = (np.arange(400) * count // 400)[:, None]
    blurred = ndimage.gaussian_filter(view(), (2, 2, 0))
    return [np.where(stripes == index, view(), blurred) for index in range(count)]


def task_of(sources):
    return recognised_task([load_sources(sources).evidence()], []).name


def with_shutter_times(frames, times, folder):
    for number, (frame, seconds) in enumerate(zip(frames, times, strict=True)):
        exif = Image.Exif()
        exif.get_ifd(0x8769)[0x829A] = IFDRational(seconds)
        Image.fromarray(frame).save(folder / f"{number}.jpg", exif=exif, quality=95)
    return folder


@pytest.fixture
def said(cli, tmp_path):
    return lambda *words: cli("fuse", *words, "-o", tmp_path / "said.tif").stderr


@pytest.mark.parametrize("name", ["confocal.tif", "dark-field", "deep-defocus", "flash-misfire"])
def test_uneven_light_is_no_bracket_and_defocus_is_no_motion(said, name):
    lines = said(STACKS / name, "--method", "mean")

    assert "as a focus stack" in lines
    assert "No motion found" in lines


def test_align_invents_no_motion_from_defocus():
    assert fusekit.fuse(STACKS / "deep-defocus", "mean", align=True).shape[:2] == (320, 320)


def test_align_mends_a_move_too_slight_to_be_mended_unasked(save_stack, said):
    folder = save_stack(exposed([view(move(0.25, 0)), view()], (-1, 0)))

    assert "No motion found" in said(folder)
    assert "Aligned to" in said(folder, "--align", "--overwrite")


def test_movement_in_a_narrow_bracket_is_no_change_of_sharpness():
    views = [view(move(9, 4, 2)), view(), view(move(-12, 5, -1))]

    assert task_of(exposed(views, (-0.5, 0, 0.5))) == "exposure"


@pytest.mark.parametrize(
    ("frames", "times", "without_exif", "with_exif"),
    [
        (exposed(sweep(3), (-0.4, 0, 0.4)), (0.01, 0.014, 0.02), "focus", "exposure"),
        (exposed([view()] * 3, (0, -0.7, 0)), (0.01, 0.01, 0.01), "exposure", "focus"),
        (sweep(3), (0.01, 0.02, 0.04), "focus", "focus"),
        (exposed([view()] * 3), (0.01, 0.01, 0.01), "exposure", "exposure"),
    ],
    ids=["bracketed", "flash", "auto exposure", "one RAW file"],
)
def test_exif_comes_first_unless_the_pixels_deny_it(
    tmp_path, frames, times, without_exif, with_exif
):
    assert task_of(frames) == without_exif
    assert task_of(with_shutter_times(frames, times, tmp_path)) == with_exif


@pytest.mark.parametrize(("name", "task"), [("MEFB", "exposure"), ("MFIFB", "focus")])
def test_every_benchmark_pair_shows_its_task(mirror, name, task):
    scenes = list((mirror / "xingchenzhang" / name).glob("*/input/*"))

    assert len(scenes) >= 100
    assert [scene.name for scene in scenes if task_of(scene) != task] == []


@pytest.mark.parametrize(
    ("first", "last", "model"),
    [
        (move(3.3, -2.4, 0.5), move(-5.5, 1.5, -0.7), "similarity"),
        (move(0.5, 0.4), move(-0.4, 0.3), "similarity"),
        (TILTED, move(2, 1), "homography"),
    ],
)
def test_a_moved_bracket_comes_out_as_the_still_one(save_stack, said, first, last, model):
    frames, still = exposed([view(first), view(), view(last)]), fusekit.fuse(exposed([view()] * 3))
    folder = save_stack(frames)

    assert psnr(still, fusekit.fuse(folder)) > 35
    assert psnr(still, fusekit.fuse(frames)) < 35
    np.testing.assert_array_equal(
        fusekit.fuse(folder, align=False, deghost=False), fusekit.fuse(frames)
    )
    assert f"frame2.png by {model}" in said(folder)


def test_a_filled_border_leaves_no_seam(save_stack, fused, tmp_path):
    scene = view()
    scene[:40] = 100
    shade = np.linspace(0.8, 1.1, 400)[:, None]  # Which no tone curve can predict.
    shifted = np.roll((scene * shade).clip(0, 255).astype(np.uint8), -40, axis=1)

    fused(save_stack([shifted, scene]), "--task=focus", "--save-frames", tmp_path / "frames")

    sky = read_image(tmp_path / "frames" / "1-frame1.tif")[10, :100].astype(int)
    assert np.ptp(sky[:, 1]) > 8
    assert np.abs(np.diff(sky, axis=0)).max() <= 3


def test_a_move_of_one_pixel_in_a_large_frame_is_noticed(save_stack, said):
    large = np.tile(data.camera(), (2, 8))
    folder = save_stack(exposed([large[:, 1:], large[:, :-1]], (-1, 0)), "bmp")

    assert "by up to 1.0 pixels" in said(folder, "--method", "mean")


def test_slow_breathing_adds_up(save_stack, said):
    frames = [view(move(0.3 * index, 0)) for index in range(16)]

    lines = said(save_stack(frames, "bmp"), "--method", "mean")

    assert float(re.search(r"up to (\S+) pixels", lines)[1]) == pytest.approx(8 * 0.3, abs=0.2)


def test_the_slices_of_one_file_are_mended_of_a_plain_drift(tmp_path, said):
    slices = [frame[:, 4 * z : 380 + 4 * z, 1] for z, frame in enumerate(sweep())]
    tifffile.imwrite(tmp_path / "z.tif", np.array(slices), photometric="minisblack")

    assert "by shift" in said(tmp_path / "z.tif", "--method", "mean")


def test_a_frame_that_cannot_be_aligned_is_refused(save_stack, refusal, fused):
    folder = save_stack(exposed([view(), view(), view()[::-1, ::-1]]))

    message = refusal(folder, "--one-stack")

    assert "frame3.png cannot be aligned" in message
    assert "--no-align" in message
    assert "--no-align" in refusal(folder)
    assert fused(folder, "--one-stack", "--no-align").shape == (300, 400, 3)


def test_a_moving_subject_stays_where_the_reference_has_it(save_stack, fused):
    frames = exposed(map(with_subject, (20, 150, 290)))
    folder = save_stack(frames)
    middle, first = (fusekit.fuse(exposed([with_subject(left)] * 3)) for left in (150, 20))

    assert psnr(middle, fused(folder)) > 35
    assert psnr(first, fused(folder, "--reference", folder / "frame1.png")) > 35
    assert psnr(first, fusekit.fuse(frames, deghost=True, reference=0)) > 35
    np.testing.assert_array_equal(fused(folder, "--no-deghost"), fusekit.fuse(frames))


def still_stacks():
    random = np.random.default_rng(0)
    flare = np.linspace(0, 70, 400)[:, None] * np.linspace(0, 1, 300)[:, None, None]
    dark, middle, bright = exposed([view()] * 3)
    return {
        "clean": [dark, middle, bright],
        "noisy": exposed([view(scene=data.rocket())] * 3, (-4, 0, 3), noise=0.06),
        "flare": [dark, middle, (bright + flare).clip(0, 255).astype(np.uint8)],
        "noise": [random.integers(top, size=(200, 200), dtype=np.uint8) for top in (80, 160, 255)],
        "flat": [np.full((100, 120), level, np.uint8) for level in (20, 100, 250)],
        "black": [np.zeros((100, 120), np.uint8)] * 2,
        "tiny": [each[:3, :3] for each in (dark, bright)],
        "strip": [np.tile(each[:1], (1, 4, 1)) for each in (dark, bright)],
    }


@pytest.mark.parametrize(("name", "frames"), still_stacks().items(), ids=still_stacks())
def test_still_files_come_out_as_their_arrays_do(save_stack, name, frames):
    difference = fusekit.fuse(save_stack(frames)) - fusekit.fuse(frames).astype(int)

    assert np.abs(difference).max() <= 1


@pytest.mark.parametrize(
    ("folder", "lines"),
    [
        ("hdkai/*/*/test/media/fusion", ["bracket", "No motion", "Nothing moved"]),
        ("h4nwei/*/*/images/Horse", ["bracket", "No motion", "Moving subjects"]),
        ("dario-loi/*/*/images/crusader", ["bracket", "homography", "Moving subjects"]),
        ("bznick98/*/*/assets/test_images/test4", ["focus", "homography"]),
        ("noah-peeters/*/*/tests/low_res_images", ["focus", "similarity"]),
        ("Biomedical*/*/*/data/skeleton-zeiss", ["focus", "No motion"]),
    ],
)
def test_real_stacks_get_what_they_need(mirror, said, folder, lines):
    output = said(next(mirror.glob(folder)), "--method", "mean")

    assert [line for line in lines if line not in output] == []


def test_saved_frames_are_aligned_and_only_those_that_moved_are_resampled(
    save_stack, fused, tmp_path
):
    frames = exposed([view(move(6, 0)), view(), view()])
    still = exposed([view()] * 3)

    result = fused(save_stack(frames), "--save-frames", tmp_path / "new" / "frames")

    saved = [read_image(tmp_path / "new" / "frames" / f"{n}-frame{n}.tif") for n in (1, 2, 3)]
    assert np.abs(saved[0] - still[0].astype(int)).mean() < 0.5
    np.testing.assert_array_equal(saved[1:], still[1:])
    np.testing.assert_array_equal(fusekit.fuse(saved), result)


def test_saved_frames_replace_no_source_and_other_files_only_if_told(
    save_stack, bracket, refusal, fused, tmp_path
):
    folder, frames = save_stack(bracket), tmp_path / "frames"
    frames.mkdir()
    (frames / "2-frame2.tif").write_text("mine")

    assert "Pass --overwrite" in refusal(folder, "--save-frames", frames)
    assert (frames / "2-frame2.tif").read_text() == "mine"
    fused(folder, "--save-frames", frames, "--overwrite")
    np.testing.assert_array_equal(read_image(frames / "2-frame2.tif"), bracket[1])

    assert "holds sources" in refusal(folder, "--save-frames", folder, "--overwrite")
    (frames / "1-frame1.tif").unlink()
    (frames / "1-frame1.tif").symlink_to(folder / "frame1.png")
    assert "is one of the sources" in refusal(folder, "--save-frames", frames, "--overwrite")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--reference", "other.png"], "other.png is not one of the sources"),
        (["--no-align", "--motion", "shift"], "--no-align forbids"),
        (["--batch", "--save-frames", "frames"], "for one stack"),
    ],
)
def test_options_that_cannot_be_followed_are_refused(inputs, refusal, words, message):
    assert message in refusal(inputs / "clean", *words)
