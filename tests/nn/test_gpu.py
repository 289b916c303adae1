import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data

import fusekit
from cases import CASES, exposure_pair
from fusekit.nn.fuser import TorchFuser
from fusekit.nn.weights import load_checkpoint
from fusekit.registry import installed

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")]

NETWORKS = [name for name, method in installed().methods.items() if issubclass(method, TorchFuser)]


# These round to 8 bits midway and then raise the contrast, which amplifies a flipped rounding.
AMPLIFYING = ("deepfuse", "ifcnn_mean")


def levels_between_devices(sources, name):
    cpu, cuda = (fusekit.fuse(sources, name, device=device) for device in ("cpu", "cuda"))
    return np.abs(cpu.astype(int) - cuda).ravel()


@pytest.mark.parametrize("name", NETWORKS)
def test_cuda_is_within_one_level_of_the_cpu(name, request):
    method = installed().methods[name]
    if method.downloads:
        request.getfixturevalue("mirror")
    cases = [case for case in CASES if case.startswith(method.tasks)]

    levels = np.concatenate([levels_between_devices(CASES[case]()[0], name) for case in cases])

    print(f"{name}: at most {levels.max()}, and {np.mean(levels > 1):.4%} above 1")
    assert np.mean(levels > 1) <= (0.001 if name in AMPLIFYING else 0)


def test_batched_tiles_agree_with_the_cpus_small_ones():
    sources, _ = exposure_pair(np.tile(data.coffee(), (4, 3, 1)))

    assert levels_between_devices(sources, "transmef").max() <= 1


def test_mixed_precision_training_learns(cli, tmp_path):
    for index in range(8):
        Image.fromarray(data.camera()[30 * index :, 20 * index :]).save(tmp_path / f"{index}.png")
    preset = "compact:identity_channel=false,size=64,validations=2,steps=60"

    cli("train", "transmef", "--data", tmp_path, "--preset", preset, "--out", tmp_path / "out")

    saved = load_checkpoint(tmp_path / "out" / "checkpoint.pt")
    assert saved["scaler"]["scale"] > 1
    assert saved["history"][1]["training_loss"] < 0.7 * saved["history"][0]["training_loss"]
