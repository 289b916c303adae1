from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data

import fusekit
from cases import CASES, exposure_pair, exposure_triple, focus_pair
from fusekit.nn.fuser import TorchFuser
from fusekit.nn.weights import load_checkpoint
from fusekit.plugin_host.registry import installed
from fusekit_transmef.fuser import TransMEF

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")]

NETWORKS = [name for name, method in installed().methods.items() if issubclass(method, TorchFuser)]


def levels_between_devices(sources, name):
    cpu, cuda = (fusekit.fuse(sources, name, device=device) for device in ("cpu", "cuda"))
    return np.abs(cpu.astype(int) - cuda).max()


@pytest.mark.parametrize("name", NETWORKS)
def test_cuda_is_within_one_level_of_the_cpu(name, request):
    method = installed().methods[name]
    if method.downloads:
        request.getfixturevalue("mirror")
    stacks = [make()[0] for case, make in CASES.items() if case.startswith(method.tasks)]
    pair = exposure_pair if "exposure" in method.tasks else focus_pair
    stacks += [pair(photo)[0] for photo in (data.astronaut(), data.camera())]

    assert max(levels_between_devices(sources, name) for sources in stacks) <= 1


def test_batched_tiles_agree_with_the_cpus_small_ones():
    sources, _ = exposure_pair(np.tile(data.coffee(), (4, 3, 1)))

    assert levels_between_devices(sources, "transmef") <= 1


@pytest.mark.parametrize("size", [(1, 1), (2, 70), (67, 3), (131, 257)])
def test_16_bit_results_agree_to_a_tenth_of_a_level_even_where_tf32_was_allowed(size):
    scene = data.astronaut()[100 : 100 + size[0], 100 : 100 + size[1]]
    sources = [image * np.uint16(257) for image in exposure_triple(scene)[0]]

    torch.set_float32_matmul_precision("high")
    try:
        assert levels_between_devices(sources, "transmef") <= 25
    finally:
        torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize("photo", [data.camera, data.astronaut])
def test_scenes_of_one_size_each_get_their_own_result_in_turn_in_threads_and_in_a_batch(photo):
    stacks = np.array(
        [exposure_pair(photo()[top : top + 90, :130])[0] for top in range(0, 400, 20)]
    )
    stacks[-1] = 77
    expected = TransMEF(device="cpu").fuse_batch(stacks).astype(int)

    def on_the_gpu(stack):
        return fusekit.fuse(list(stack), "transmef", device="cuda")

    with ThreadPoolExecutor(4) as pool:
        in_threads = list(pool.map(on_the_gpu, stacks))
    in_turn, in_a_batch = list(map(on_the_gpu, stacks)), TransMEF(device="cuda").fuse_batch(stacks)

    assert np.abs(expected - [in_threads, in_turn, in_a_batch]).max() <= 1


@pytest.mark.parametrize("device", ["cuda", "auto"])
def test_a_run_with_workers_scores_as_on_the_cpu(device):
    settings = {"methods": ["transmef", "mean"], "metrics": ["qabf"], "limit": 4}

    on_the_gpu = fusekit.run(**settings, device=device, workers=3)

    assert not on_the_gpu.failures
    expected = fusekit.run(**settings, device="cpu").scores.numbers
    np.testing.assert_allclose(on_the_gpu.scores.numbers, expected, atol=1e-3)


def test_mixed_precision_training_learns(cli, tmp_path):
    for index in range(8):
        Image.fromarray(data.camera()[30 * index :, 20 * index :]).save(tmp_path / f"{index}.png")
    preset = "compact:identity_channel=false,size=64,validations=2,steps=60"

    cli("train", "transmef", "--data", tmp_path, "--preset", preset, "--out", tmp_path / "out")

    saved = load_checkpoint(tmp_path / "out" / "checkpoint.pt")
    assert saved["scaler"]["scale"] > 1
    assert saved["history"][1]["training_loss"] < 0.7 * saved["history"][0]["training_loss"]
