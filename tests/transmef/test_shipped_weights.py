from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
from skimage import data

import fusekit
from cases import exposure_pair, exposure_triple
from fusekit.image.arrays import convert
from fusekit.image.color import colorize, luma
from fusekit.nn.weights import load_weights, save_weights
from fusekit_datasets.suites import gray_256
from fusekit_transmef.checkpoints import load_network
from fusekit_transmef.fuser import SHIPPED_WEIGHTS, TransMEF
from fusekit_transmef.recipe import PRESETS
from plain_damage import repair_db

UNSEEN = ["astronaut", "camera", "chelsea", "coffee", "coins", "rocket", "moon", "clock"]


@pytest.mark.parametrize(("kind", "least_db"), [("gamma", 4), ("shuffle", 3), ("fourier", 2.5)])
def test_damage_to_unseen_photographs_is_repaired(kind, least_db):
    photos = 2 * [gray_256(getattr(data, name)()) for name in UNSEEN]

    repair = repair_db(lambda x: fusekit.fuse([x, x], "transmef", stretch=False), photos, kind)

    print(f"{kind}: {repair:.2f} dB")
    assert repair >= least_db


def test_bfloat16_does_not_round_the_picture():
    sources = [np.float32(0.5 + data.camera()[200:296, 200:296] / k) for k in (600, 900)]

    whole, half = (
        fusekit.fuse(sources, "transmef", stretch=False, precision=precision)
        for precision in ("float32", "bfloat16")
    )

    # Above 0.5, bfloat16's step is one gray level, so rounding errs by a quarter on average.
    assert 255 * np.abs(half - whole).mean() < 0.1


def test_they_are_small_and_come_from_the_compact_preset():
    recipe = _shipped_header()["recipe"]
    del recipe["data"]

    assert SHIPPED_WEIGHTS.stat().st_size < 6e6
    assert asdict(replace(PRESETS["paper"], **recipe)) == asdict(PRESETS["compact"])


def test_a_large_smooth_scene_shows_neither_tiles_nor_patches():
    rows, columns = np.mgrid[:600, :800].astype(np.float32)
    scene = 0.2 + rows / 2000 + columns / 3000

    fused = fusekit.fuse([scene / 2, scene], "transmef", stretch=False)

    error = 255 * (fused - 0.75 * scene)[12:-12, 12:-12]
    assert max(np.abs(np.diff(error, axis=axis)).max() for axis in (0, 1)) < 0.25


def test_the_stretch_spans_the_range_and_can_be_turned_off():
    sources, mean = exposure_pair(data.camera()[100:200, 100:230] // 2 + 30)

    stretched, plain = (fusekit.fuse(sources, "transmef", stretch=on) for on in (True, False))

    assert (stretched.min(), stretched.max()) == (0, 255)
    assert np.abs(plain.astype(int) - mean).mean() < 1


@pytest.mark.parametrize("photo", [data.camera, data.astronaut])
def test_a_batch_gives_what_each_of_its_scenes_gives_alone(photo):
    scenes = [exposure_pair(photo()[top : top + 70, :90])[0] for top in range(0, 400, 50)]
    stacks = np.array([*scenes, np.full_like(scenes[0], 77)])[:, :, ::-1]

    fused = TransMEF().fuse_batch(stacks)

    alone = [fusekit.fuse(list(stack), "transmef") for stack in stacks]
    assert np.abs(fused.astype(int) - alone).max() <= 1
    assert (fused[-1] == 77).all()


@pytest.mark.parametrize("shape", [(2, 8, 8), (1, 2, 8, 8, 4), (0, 2, 8, 8), (1, 1, 8, 8)])
def test_a_batch_of_another_shape_is_refused(shape):
    with pytest.raises(fusekit.InputError):
        TransMEF().fuse_batch(np.zeros(shape, np.uint8))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32, np.float64])
def test_the_colour_made_on_the_device_is_that_of_the_cores_rule(dtype):
    sources = [convert(image, dtype) for image in exposure_triple(data.coffee()[:300, :140])[0]]

    fused = fusekit.fuse(sources, "transmef")

    expected = colorize(fusekit.fuse(list(map(luma, sources)), "transmef"), sources, np.float32)
    assert fused.dtype == dtype
    tolerance = 0.51 / 255 if dtype == np.uint8 else 1e-4
    np.testing.assert_allclose(convert(fused, np.float32), expected, atol=tolerance)


def test_weights_that_give_nan_fail_and_make_no_black_picture(tmp_path):
    network = load_network(SHIPPED_WEIGHTS)
    torch.nn.init.constant_(network.output.bias, torch.nan)
    save_weights(path := tmp_path / "nan.safetensors", network, "transmef", _shipped_header())

    with pytest.raises(fusekit.FusekitError, match="NaN"):
        fusekit.fuse(exposure_pair(data.camera()[:40, :40])[0], "transmef", weights=path)


def _shipped_header():
    return load_weights(SHIPPED_WEIGHTS, "transmef")[1]


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
def test_an_absent_device_is_named():
    with pytest.raises(fusekit.InputError, match="finds no cuda device"):
        fusekit.fuse([data.camera()] * 2, "transmef", device="cuda")
