import tracemalloc

import numpy as np
import pytest
from skimage import color, data

import fusekit
from fusekit.fusion.apply import apply_fuser
from fusekit.image.frames import Frames
from fusekit.simulate import bracket
from fusekit_metrics import mef_ssim
from fusekit_originals.refine import Refine

PHOTO = data.coffee()[20:223, 100:401]


def refine(sources, **options):
    return fusekit.fuse(sources, "refine", **options)


def deep(image):
    return image.astype(np.uint16) * 257


def tower_against_the_sky():
    """A pair whose dark frame alone shows the even sky, and whose bright one alone the tower."""
    texture = np.random.default_rng(0).normal(0, 1, (120, 60))
    dark, bright = np.full((160, 240), 0.4), np.ones((160, 240))
    dark[40:, 90:150], bright[40:, 90:150] = 0.03 + 0.003 * texture, 0.4 + 0.04 * texture
    return [dark, bright]


@pytest.mark.parametrize("shape", [(1, 1), (1, 9, 3), (7, 2), (61, 83, 3), (270, 531)])
@pytest.mark.parametrize("count", [2, 5])
def test_copies_of_one_frame_give_it_back_to_the_last_of_sixteen_bits(shape, count):
    frame = np.random.default_rng(0).integers(0, 65536, shape, np.uint16)

    np.testing.assert_array_equal(refine([frame] * count), frame)


def test_a_slope_of_one_sixteen_bit_level_a_pixel_survives_beside_a_white_frame():
    ramp = np.tile(np.arange(30_000, 30_200, dtype=np.uint16), (50, 1))

    fused = refine([ramp, np.full_like(ramp, 65535)])

    assert np.unique(np.diff(fused.astype(int))).tolist() in ([1], [0, 1])
    assert np.ptp(fused) > 0.9 * np.ptp(ramp)


def test_sixteen_bit_frames_with_clipped_areas_fuse_as_their_eight_bit_twins_do():
    frames = bracket(PHOTO, (-2, 1, 4))

    assert np.abs(refine(list(map(deep, frames))) / 257 - refine(frames)).max() < 0.6


@pytest.mark.parametrize(("levels", "expected"), [((0, 0), 0), ((255, 255), 255), ((55, 200), 128)])
def test_flat_frames_give_a_flat_picture(levels, expected):
    fused = refine([np.full((33, 50, 3), level, np.uint8) for level in levels])

    assert np.abs(fused.astype(int) - expected).max() <= (levels[0] != levels[1])


def test_the_order_of_the_frames_changes_only_the_rounding():
    frames = list(map(deep, bracket(PHOTO, (-3, -1, 0, 2, 3), noise=0.01)))

    shuffled = refine([frames[index] for index in (3, 0, 4, 2, 1)])

    assert np.abs(shuffled.astype(int) - refine(frames)).max() <= 1


def test_gray_fuses_alike_as_one_channel_and_as_three():
    frames = bracket(data.camera()[:150, 150:350], (-2, 2))

    as_rgb = refine([np.dstack([frame] * 3) for frame in frames])

    assert np.abs(as_rgb - refine(frames)[..., None].astype(int)).max() <= 1


def test_tiles_leave_no_seams(monkeypatch):
    frames = list(map(deep, bracket(PHOTO, (-2, 2), noise=0.01)))
    whole = refine(frames)
    monkeypatch.setattr("fusekit_originals.refine.tiling._SIDE", 50)
    monkeypatch.setattr("fusekit_originals.refine.tiling._STRIP_PIXELS", 300)

    assert np.abs(refine(frames).astype(int) - whole).max() <= 1


def test_an_even_sky_gets_no_halo():
    sky = np.s_[:, :80]

    spread = np.ptp(refine(tower_against_the_sky())[sky])

    assert spread < np.ptp(fusekit.fuse(tower_against_the_sky(), "fmmef")[sky]) / 4


def test_a_short_reach_keeps_each_area_nearer_its_best_exposure():
    tower = np.s_[60:, 100:140]  # It is 0.4 in the bright frame, and so is the sky in the dark one.

    near, far = (refine(tower_against_the_sky(), reach=reach)[tower].mean() for reach in (0.03, 1))

    assert 0.4 * 0.35 < far < near - 0.05 < 0.4


def test_a_clipped_channel_shifts_the_hue_far_less_than_in_fmmef():
    def hue_error(fused):
        true, found = (color.rgb2lab(image) @ [0, 1, 1j] for image in (PHOTO, fused))
        return np.average(np.abs(np.angle(found * true.conj(), deg=True)), weights=np.abs(true))

    frames = bracket(PHOTO, (-2, 2))

    assert hue_error(refine(frames)) < 0.6 * hue_error(fusekit.fuse(frames, "fmmef"))


@pytest.mark.parametrize("count", [2, 8])
def test_noise_does_not_rise_above_that_of_one_frame(count):
    levels = np.linspace(0.2, 0.8, count)[:, None, None, None]
    frames = levels + np.random.default_rng(0).normal(0, 0.02, (count, 96, 96, 3))

    assert refine(list(frames)).std() < 0.02


def test_it_loses_far_less_mef_ssim_than_fmmef():
    frames = bracket(data.astronaut()[:288, 60:444], (-2.5, 2), noise=0.004)

    ours, theirs = (mef_ssim(fusekit.fuse(frames, name), frames) for name in ("refine", "fmmef"))

    assert 1 - ours < 0.5 * (1 - theirs)


def test_a_long_stack_is_read_in_one_pass_and_in_the_memory_of_a_short_one(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr("fusekit.filters.tiles.keep_freed_memory", lambda: None)
    read, peaks = [], []

    def load(index):
        read.append(index)
        return PHOTO // (1 + index % 3)

    for count in (3, 3, 30):  # The first does the imports.
        read.clear()
        tracemalloc.start()
        apply_fuser(Refine(), Frames(count, PHOTO.shape, PHOTO.dtype, load))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()

    assert read == [0, *range(30)]
    assert peaks[2] - peaks[1] < PHOTO.nbytes


@pytest.mark.usefixtures("mirror")
def test_it_beats_the_streaming_baselines_on_each_long_waterloo_bracket():
    from fusekit.image.reading import read_image
    from fusekit.plugin_host.registry import installed

    scenes = installed().datasets["waterloo"].scenes()
    assert len(scenes) == 3
    for scene in scenes:
        frames = list(map(read_image, scene.sources))
        ours, *theirs = (
            mef_ssim(fusekit.fuse(frames, name), frames) for name in ("refine", "fmmef", "mertens")
        )
        assert ours > max(theirs), scene.name
