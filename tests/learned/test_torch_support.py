"""The faster layers and the tiling of `fusekit.nn`, beside torch's own results."""

import subprocess
import sys

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from fusekit.errors import InputError
from fusekit.nn import tiling
from fusekit.nn.convolution import Conv, MergedConvs, SumOfConvs, fold_batch_norm
from fusekit.nn.weights import load_checkpoint


@pytest.fixture(autouse=True)
def _seeded_and_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.mark.parametrize(("side", "padding"), [(1, 0), (3, 1), (8, 0), (7, 3)])
def test_a_convolution_to_one_channel_is_torchs(side, padding):
    layer, images = Conv(5, 1, side, padding=padding, slope=0.1), torch.randn(2, 5, 11, 13)

    expected = functional.conv2d(images, layer.weight, layer.bias, padding=padding)

    assert_close(layer(images), functional.leaky_relu(expected, 0.1))


@pytest.mark.parametrize("size", [(1, 1), (2, 9), (23, 30)])
@pytest.mark.parametrize("mode", ["zeros", "replicate"])
def test_merged_convolutions_equal_the_two_in_turn_up_to_the_border(size, mode):
    first, second = Conv(2, 6, 7, padding_mode=mode), Conv(6, 4, 5, slope=0, padding_mode=mode)
    images = torch.randn(2, 2, *size)

    assert_close(MergedConvs(first, second)(images), second(first(images)))


def test_a_sum_of_convolutions_equals_one_of_the_joined_features():
    kernel, bias, images = torch.randn(3, 8, 3, 3), torch.randn(3), torch.randn(1, 8, 9, 7)

    result = SumOfConvs(kernel, bias, 4)(images.split(4, dim=1))

    assert_close(result, functional.conv2d(images, kernel, bias, padding=1))


def test_a_folded_batch_norm_equals_torchs():
    network = nn.Sequential(nn.Conv2d(2, 3, 3, bias=False), nn.BatchNorm2d(3)).eval()
    for tensor in list(network[1].state_dict().values())[:4]:
        tensor.uniform_(0.5, 2)
    images = torch.randn(1, 2, 6, 6)

    folded = fold_batch_norm(network[0].weight, network.state_dict(), "1")

    assert_close(functional.conv2d(images, *folded), network(images))


@pytest.mark.parametrize("size", [(97, 130), (96, 131), (5, 200)])
@pytest.mark.parametrize("stride", [1, 2, 3])
def test_tiles_leave_no_seams_at_any_stride(size, stride):
    network = nn.Sequential(Conv(2, 3), nn.MaxPool2d(stride, ceil_mode=True), Conv(3, 2))
    images = torch.randn(2, 2, *size)

    tiled = tiling.map_tiles(network, images, 1 + stride, stride=stride, cpu_side=32)

    assert_close(tiled, network(images))


@pytest.mark.parametrize("paused_pixels", [0, 3000, 10**6], ids=["restarted", "mixed", "paused"])
def test_tiles_in_stages_get_the_means_of_the_whole_image(paused_pixels, monkeypatch):
    monkeypatch.setattr(tiling, "_CPU_TILE_SIDE", 32)
    monkeypatch.setattr(tiling, "_PAUSED_PIXELS", paused_pixels)
    layers, image = [Conv(1, 4), Conv(4, 2)], torch.randn(1, 1, 70, 99).cumsum(3) / 9

    def stages(features):
        for layer in layers:
            features = layer(features)
            mean, mean_square = yield features, features**2
            features = ((features - mean) / (mean_square - mean**2 + 1e-5).sqrt()).relu()
        return features

    expected = image
    for layer in layers:
        expected = functional.instance_norm(layer(expected)).relu()
    assert_close(tiling.map_tiles_in_stages(stages, image, 2), expected, atol=1e-4, rtol=0)


def test_a_checkpoint_may_hold_only_the_types_that_its_reader_names(tmp_path):
    torch.save({"steps": range(3)}, tmp_path / "saved.pt")

    assert load_checkpoint(tmp_path / "saved.pt", also=[range]) == {"steps": range(3)}
    with pytest.raises(InputError, match="never loaded"):
        load_checkpoint(tmp_path / "saved.pt")


@pytest.mark.skipif(not hasattr(torch.backends, "fp32_precision"), reason="needs torch 2.9")
@pytest.mark.parametrize(
    "setting", ["backends.fp32_precision = 'ieee'", "set_float32_matmul_precision('medium')"]
)
def test_inference_turns_tf32_off_and_then_restores_the_users_setting(setting):
    program = f"""
import torch
from fusekit.nn.device import inference

torch.{setting}
owners = torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.mkldnn.matmul
before = [owner.fp32_precision for owner in owners]
with inference(torch.device("cuda")):
    assert [owner.fp32_precision for owner in owners] == ["ieee"] * 3
    assert not torch.backends.cuda.matmul.allow_tf32
assert [owner.fp32_precision for owner in owners] == before
"""
    subprocess.run([sys.executable, "-c", program], check=True)
