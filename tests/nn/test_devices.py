"""GPUs that are too small, or that torch was not built for, as a CPU can act them."""

import logging
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from PIL import Image
from torch.testing import assert_close

import fusekit
from fusekit.errors import InputError
from fusekit.nn import device
from fusekit.nn.fuser import TorchFuser
from fusekit.nn.tiling import map_tiles, map_tiles_in_stages

BLUR = torch.nn.AvgPool2d(3, 1, 1)
FULL = [torch.OutOfMemoryError("CUDA"), RuntimeError("MPS backend out of memory")]


def blur_within(values, error=FULL[0]):
    def blur(images):
        if images.numel() > values:
            raise error
        return BLUR(images)

    return blur


@pytest.mark.parametrize("error", FULL)
def test_tiles_shrink_until_they_fit(error):
    images = torch.arange(2 * 300 * 200.0).view(2, 1, 300, 200).sin()

    assert_close(map_tiles(blur_within(70 * 70, error), images, radius=1), BLUR(images))


def test_tiles_in_stages_shrink_too():
    image = torch.arange(300 * 200.0).view(1, 1, 300, 200).sin() + 3

    def centred(tile):
        (mean,) = yield (tile,)
        return blur_within(80 * 80)(tile - mean)

    assert_close(map_tiles_in_stages(centred, image, radius=1), BLUR(image - image.mean()))


def test_other_errors_are_not_taken_for_a_full_gpu():
    with pytest.raises(RuntimeError, match="a bug"):
        map_tiles(blur_within(0, RuntimeError("a bug")), torch.ones(1, 1, 8, 8), radius=1)


@dataclass(frozen=True, kw_only=True)
class Untiled(TorchFuser):
    """Fits only on the device cpu."""

    name = "untiled"

    def load_network(self):
        return torch.nn.Identity()

    def infer(self, network, stack):
        if self.device != "cpu":
            raise FULL[0]
        return stack.amax(dim=0)


def test_auto_gives_the_cpu_what_never_fits(caplog):
    pair = np.uint8([[[1, 9]], [[5, 2]]])[..., None]

    assert fusekit.fuse(pair, Untiled).tolist() == [[5, 9]]
    assert "Using the CPU" in caplog.text


def test_a_batch_goes_on_after_a_stack_that_never_fits(cli, tmp_path):
    (tmp_path / "big.py").write_text("""
import torch
from fusekit.nn.fuser import TorchFuser

class Big(TorchFuser):
    def load_network(self):
        return torch.nn.Identity()
    def infer(self, network, stack):
        if stack.shape[-1] > 40:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return stack[0]
""")
    for name, side in {"a": 50, "b": 30}.items():
        (tmp_path / "in" / name).mkdir(parents=True)
        for level in (60, 200):
            Image.new("L", (side, side), level).save(tmp_path / "in" / name / f"{level}.png")
    method = ["--method", f"{tmp_path / 'big.py'}:Big", "--task", "exposure"]

    result = cli("fuse", "--batch", tmp_path / "in", *method, "-o", tmp_path / "out")

    assert "memory is too small" in result.stderr
    assert [path.stem for path in (tmp_path / "out").iterdir()] == ["b"]


@pytest.fixture
def gpu(monkeypatch):
    def install(capability, built):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
        monkeypatch.setattr(torch.cuda, "get_arch_list", built.split)
        device._warn_once.cache_clear()

    return install


# The rules of "Binary compatibility" and "PTX compatibility" in the CUDA programming guide.
@pytest.mark.parametrize(
    ("capability", "built", "expected"),
    [
        ((8, 9), "sm_75 sm_86 sm_90", "cuda"),
        ((12, 0), "sm_90 compute_90", "cuda"),
        ((9, 0), "sm_90a", "cuda"),
        ((9, 4), "gfx90a gfx942", "cuda"),
        ((6, 1), "sm_75 sm_120 compute_120", "cpu"),
        ((12, 0), "sm_86 sm_90", "cpu"),
        ((8, 0), "sm_86", "cpu"),
        ((10, 3), "sm_100a", "cpu"),
    ],
)
def test_auto_takes_a_gpu_only_if_torch_has_its_kernels(capability, built, expected, gpu, caplog):
    gpu(capability, built)

    with caplog.at_level(logging.WARNING):
        chosen = {device.resolve_device("auto").type for _ in range(2)}

    assert chosen == {expected}
    assert caplog.text.count("Using the CPU") == (expected == "cpu")


def test_a_named_gpu_without_kernels_is_refused(gpu):
    gpu((6, 1), "sm_75")

    with pytest.raises(InputError, match=r"no kernels for this GPU.*6\.1"):
        device.resolve_device("cuda")
