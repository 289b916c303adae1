"""`layered` on scenes whose truth is known from the simulator."""

import subprocess
import sys
from itertools import pairwise

import cv2
import numpy as np
import pytest
from skimage import data
from skimage.metrics import peak_signal_noise_ratio as psnr

import fusekit
from fusekit.fusion.apply import apply_fuser
from fusekit.image.arrays import convert
from fusekit.simulate import Layer, focus_stack, random_matte
from fusekit_originals.layered.fuser import Layered

SIZE = 192, 256


def crop(photo, size=SIZE):
    return photo()[60 : 60 + size[0], 120 : 120 + size[1]]


def pair(radius=6, noise=0.002, dtype=np.uint8):
    front, back = (convert(crop(photo), dtype) for photo in (data.chelsea, data.astronaut))
    layers = [Layer(front, 0, random_matte(SIZE, seed=4)), Layer(back, radius)]
    return focus_stack(layers, noise=noise)


def stack():
    photos = data.chelsea, data.coffee, data.immunohistochemistry, data.rocket
    layers = [
        Layer(crop(photo), 2 * n, random_matte(SIZE, 0.22, seed=n))
        for n, photo in enumerate(photos)
    ]
    return focus_stack([*layers, Layer(crop(data.astronaut), 8)], noise=0.002)


def fuse(frames):
    return fusekit.fuse(frames, "layered")


def gain_over_baselines(frames, truth, baselines=("gfdf", "laplacian", "mmfnet")):
    return psnr(truth, fuse(frames)) - max(psnr(truth, fusekit.fuse(frames, m)) for m in baselines)


@pytest.mark.parametrize("radius", [3, 6, 9])
def test_it_is_3_db_above_the_baselines_where_a_foreground_spreads(radius):
    photos = [crop(photo) for photo in (data.chelsea, data.astronaut, data.coffee, data.rocket)]
    gains = []
    for seed, (front, back) in enumerate(pairwise([*photos, photos[0]]), start=4):
        layers = [Layer(front, 0, random_matte(SIZE, seed=seed)), Layer(back, radius)]
        gains.append(gain_over_baselines(*focus_stack(layers, noise=0.002)[:2]))

    assert np.mean(gains) > 3
    assert min(gains) > 1.5


def test_it_beats_the_best_choice_between_the_frames():
    frames, truth, _ = pair()
    errors = np.square(np.array(frames, float) - truth).sum(axis=3, keepdims=True)
    best_choice = np.where(errors[0] < errors[1], *frames)

    assert psnr(truth, fuse(frames)) > psnr(truth, best_choice) + 1


def test_it_beats_the_baselines_on_a_deep_stack():
    assert gain_over_baselines(*stack()[:2], ("gfdf:min_region=0.0001", "laplacian")) > 2


@pytest.mark.parametrize("scene", [pair, stack])
@pytest.mark.parametrize(("black", "contrast"), [(0, 0.02), (0.6, 0.03)])
def test_dim_and_faint_16_bit_stacks_fuse_nearly_as_well(scene, black, contrast):
    frames, truth, _ = scene()
    faint = [convert(black + contrast * frame / 255, np.uint16) for frame in frames]

    restored = convert((fuse(faint) / 65535 - black) / contrast, np.uint8)

    assert psnr(truth, restored) > psnr(truth, fuse(frames)) - 2.5


def test_a_large_blur_is_undone_at_a_smaller_scale():
    front, back = (cv2.resize(photo(), (1600, 1560)) for photo in (data.astronaut, data.coffee))
    layers = [Layer(front, 0, random_matte((1560, 1600), seed=3)), Layer(back, 40)]

    assert gain_over_baselines(*focus_stack(layers, noise=0.002)[:2], ["gfdf"]) > 3


@pytest.mark.parametrize(("scene", "order"), [(pair, [1, 0]), (stack, [3, 0, 4, 1, 2])])
def test_the_order_of_the_frames_only_renumbers_the_map(scene, order):
    frames = scene().sources

    fusion, shuffled = (apply_fuser(Layered(), f) for f in (frames, [frames[i] for i in order]))

    np.testing.assert_array_equal(shuffled.image, fusion.image)
    np.testing.assert_array_equal(np.take(order, shuffled.focus_map), fusion.focus_map)


@pytest.mark.parametrize(("scene", "least"), [(pair, 0.95), (stack, 0.8)])
def test_the_map_names_the_layer_that_is_seen(scene, least):
    frames, _, depth = scene()

    assert np.mean(apply_fuser(Layered(), frames).focus_map == depth) > least


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_far_from_a_boundary_the_result_is_exactly_the_sharp_frame(dtype):
    front, back = (convert(crop(photo), dtype) for photo in (data.chelsea, data.coffee))
    matte = np.broadcast_to(np.arange(SIZE[1]) < 128, SIZE).astype(np.float32)
    (near, far), _, _ = focus_stack([Layer(front, 0, matte), Layer(back, 5)], noise=0.002)

    fused = fuse([near, far])

    np.testing.assert_array_equal(fused[:, :90], near[:, :90])
    np.testing.assert_array_equal(fused[:, 166:], far[:, 166:])


def test_the_repaired_band_keeps_16_bits():
    frames = pair(dtype=np.uint16).sources

    fused = fuse(frames)

    repaired = fused[(fused != frames[0]) & (fused != frames[1])]
    assert len(np.unique(repaired % 257)) == 257


@pytest.mark.parametrize("count", [2, 4])
def test_identical_frames_come_back_unchanged(count):
    grass = crop(data.grass)

    np.testing.assert_array_equal(fuse([grass] * count), grass)


def test_a_background_that_is_sharp_in_no_frame_stays_smooth():
    soft = cv2.GaussianBlur(crop(data.coffee), (0, 0), 4)
    matte = random_matte(SIZE, seed=4)
    frames, truth, _ = focus_stack([Layer(crop(data.chelsea), 0, matte), Layer(soft, 6)])
    background = cv2.dilate(matte, np.ones((9, 9))) == 0

    def roughness(image):
        return cv2.Laplacian(image, cv2.CV_32F)[background].std()

    assert roughness(fuse(frames)) < 1.2 * roughness(truth)


def test_a_plain_backdrop_shows_no_seams_when_the_frames_flicker():
    frames = np.full((2, 500, 900), 120.0)
    frames[1] += 30
    grass = crop(data.grass, (100, 100))
    frames[:, :100, :100] = grass, cv2.GaussianBlur(grass, (0, 0), 3)
    frames += np.random.default_rng(0).normal(0, 0.7, frames.shape)

    backdrop = cv2.blur(fuse(list(frames.round().astype(np.uint8))) * 1.0, (15, 15))[:, 200:]

    assert np.ptp(backdrop) < 1


def test_a_flickering_stack_fades_across_a_plain_backdrop():
    grass, frames = crop(data.grass, (60, 60)), np.full((3, 200, 700), 120.0)
    for index, frame in enumerate(frames):
        for depth, left in enumerate((20, 320, 620)):
            blur = 1 + 6 * abs(depth - index)
            frame[70:130, left : left + 60] = cv2.blur(grass, (blur, blur))
        frame += 20 * index + np.random.default_rng(index).normal(0, 0.7, frame.shape)

    fused = cv2.blur(fuse(list(frames.clip(0, 255).round().astype(np.uint8))) * 1.0, (1, 15))

    backdrop = fused[:, 120:280], fused[:, 420:580]
    assert max(np.abs(part[:, 4:] - part[:, :-4]).max() for part in backdrop) < 8  # A seam is 20.


@pytest.mark.parametrize("count", [2, 3])
def test_a_dark_rim_is_not_taken_for_a_sharp_object(count):
    sharp = crop(data.chelsea)
    soft = [cv2.GaussianBlur(sharp, (0, 0), n, borderType=cv2.BORDER_CONSTANT) for n in (1.5, 2.5)]

    np.testing.assert_array_equal(fuse([sharp, *soft][:count]), sharp)


def test_dark_rims_in_both_frames_are_filled_from_the_other():
    sharp, is_first = crop(data.coffee), random_matte(SIZE, 0.5, seed=1)[..., None] > 0.5
    soft = cv2.GaussianBlur(sharp, (0, 0), 3, borderType=cv2.BORDER_CONSTANT)
    rim = np.pad(np.zeros(np.subtract(SIZE, 8), bool), 4, constant_values=True)

    fused = fuse([np.where(is_first, sharp, soft), np.where(is_first, soft, sharp)])

    assert psnr(sharp[rim], fused[rim]) > 36  # The blurred rim has 16.


def test_a_small_plain_object_is_kept_sharp():
    matte = cv2.circle(np.zeros(SIZE, np.uint8), (215, 40), 6, 255, -1, cv2.LINE_AA)
    matte[120:] = 255
    frames, truth, _ = focus_stack(
        [Layer(crop(data.coffee), 0, matte), Layer(crop(data.rocket), 6)]
    )
    around = np.s_[20:60, 195:235]

    assert psnr(truth[around], fuse(frames)[around]) > psnr(truth[around], frames[1][around]) + 10


def bars(count, color=(70, 125, 140)):
    """Two plain bars, sharp in the first of `count` frames, 22 pixels of blur before gravel."""
    matte = np.zeros(SIZE, np.uint8)
    cv2.line(matte, (50, 10), (40, 180), 255, 6, cv2.LINE_AA)
    cv2.line(matte, (190, 0), (160, 191), 255, 19, cv2.LINE_AA)
    gravel, depths = np.dstack([crop(data.gravel)] * 3), np.linspace(0, 22, count)
    unseen = [Layer(gravel, depth, 0 * matte) for depth in depths[1:-1]]
    layers = [Layer(np.full_like(gravel, color), 0, matte), *unseen, Layer(gravel, 22)]
    return *focus_stack(layers, noise=0.004)[:2], matte == 255


@pytest.mark.parametrize("count", [2, 8])
@pytest.mark.parametrize("color", [(70, 125, 140), (175, 110, 110), (50, 40, 30)])
def test_thin_foregrounds_hide_a_busy_background(count, color):
    frames, truth, on_bars = bars(count, color)

    fused = fuse(frames)

    assert psnr(truth[on_bars], fused[on_bars]) > 38
    assert psnr(truth[~on_bars], fused[~on_bars]) > psnr(truth[~on_bars], frames[-1][~on_bars])


def test_strong_noise_is_lowered_and_not_raised():
    frames, truth, _ = pair(radius=3, noise=0.02)

    assert psnr(truth, fuse(frames)) > -20 * np.log10(0.02)


def test_the_default_fuses_files_and_saves_a_depth_map_without_torch(tmp_path):
    frames, truth, depth = stack()
    for number, frame in enumerate(frames):
        cv2.imwrite(str(tmp_path / f"z{number}.png"), frame)
    words = ["fuse", ".", "-o", "out.png", "--task", "focus", "--save-map", "depth.png"]

    command = [sys.executable, "-X", "importtime", "-m", "fusekit", *words]
    said = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stderr

    assert "with layered" in said
    assert "torch" not in said
    assert psnr(truth, cv2.imread(str(tmp_path / "out.png"))) > 33
    picture = cv2.imread(str(tmp_path / "depth.png"), cv2.IMREAD_GRAYSCALE)
    assert np.mean(np.rint(4 - picture / 255 * 4) == depth) > 0.8
