"""The blur's measure, the compiled network and the training of `layered`."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from skimage import data

import fusekit
from fusekit.nn.weights import save_weights
from fusekit.simulate import blurred, point_spread, to_light
from fusekit_originals.layered.clues import FEATURES
from fusekit_originals.layered.compiled import load_network
from fusekit_originals.layered.defocus import blur_radii, defocused, typical_radius
from fusekit_originals.layered.survey import survey
from fusekit_originals.layered.training.network import Network
from fusekit_originals.layered.training.recipe import PRESETS
from fusekit_originals.layered.training.scenes import random_scene

LIGHT = to_light(data.gravel()[:128, :160] / np.float32(255))


@pytest.mark.parametrize("radius", [2, 5.3, 20])
def test_running_sums_blur_as_a_disc_kernel_does(radius):
    light = to_light(data.astronaut()[:96, 160:288] / np.float32(255))

    error = defocused(light, np.full((3, 4), radius)) - blurred(light, point_spread(radius, "disc"))

    assert np.abs(error).mean() < 0.002


@pytest.mark.parametrize("radius", [2.5, 4, 7, 12])
def test_the_radius_of_a_blur_is_recovered(radius):
    soft = blurred(LIGHT, point_spread(radius, "disc"))

    np.testing.assert_allclose(blur_radii(LIGHT, soft)[0], radius, rtol=0.05)
    assert typical_radius(soft, LIGHT) == pytest.approx(radius, rel=0.15)


def test_the_survey_finds_the_order_of_focus():
    depths = [4, 0, 6, 2, 8, 3]
    frames = [blurred(LIGHT, point_spread(depth, "disc"))[..., None] for depth in depths]

    order, sharpest, *_ = survey(frames)

    assert [depths[index] for index in order] in (sorted(depths), sorted(depths)[::-1])
    assert (np.take(order, sharpest) == depths.index(0)).all()


@pytest.mark.parametrize("size", [(96, 96), (128, 224)])
def test_the_compiled_network_computes_what_torch_does(tmp_path, size):
    torch.manual_seed(0)
    network, features = Network(), torch.randn(1, FEATURES, *size)
    network["up0"].reset_parameters()
    save_weights(tmp_path / "w.safetensors", network, "layered", {})

    compiled = load_network(tmp_path / "w.safetensors")
    outputs = compiled(features[0].permute(1, 2, 0).contiguous().numpy())

    expected = network(features)[0].permute(1, 2, 0).detach()
    np.testing.assert_allclose(outputs, expected, atol=1e-4)


def test_weights_of_another_shape_are_refused_before_compiled_code_reads_them(tmp_path):
    network = Network()
    network["down1"] = torch.nn.Conv2d(64, 32, 2)
    save_weights(tmp_path / "w.safetensors", network, "layered", {})

    with pytest.raises(fusekit.InputError, match="do not fit the network"):
        fusekit.fuse([LIGHT, LIGHT], "layered", weights=tmp_path / "w.safetensors")


def test_in_training_scenes_the_map_names_the_frame_that_is_nearer_the_truth():
    photos = [photo()[:256, :256] / np.float32(255) for photo in (data.chelsea, data.coffee)] * 2
    named, other = 0, 0
    for seed in range(30):
        first, second, truth, share = random_scene(np.random.default_rng(seed), photos[:3], 64, 0.5)
        named += np.abs(np.where(share > 0.5, first, second) - truth).sum()
        other += np.abs(np.where(share > 0.5, second, first) - truth).sum()

    assert named < other / 2


def test_a_short_training_gives_weights_that_fuse_better_than_the_mean(cli, tmp_path):
    for photo in (data.chelsea, data.coffee, data.astronaut, data.rocket):
        cv2.imwrite(str(tmp_path / f"{photo.__name__}.png"), photo())
    preset = "compact:batch=3,validations=1,cpu_precision=float32"
    soft = cv2.GaussianBlur(LIGHT, (0, 0), 3)
    frames = [np.hstack([LIGHT, soft]), np.hstack([soft, LIGHT])]

    cli(
        "train",
        "layered",
        "--data",
        tmp_path,
        "--preset",
        preset,
        "--steps",
        25,
        "--out",
        tmp_path / "t",
    )
    fused = fusekit.fuse(frames, "layered", weights=tmp_path / "t" / "weights.safetensors")

    truth = np.hstack([LIGHT, LIGHT])
    assert np.abs(fused - truth).mean() < 0.5 * np.abs(np.mean(frames, axis=0) - truth).mean()


def test_weights_of_release_0_2_compute_what_they_did(tmp_path):
    torch.manual_seed(0)
    network, features = Network(), torch.randn(1, FEATURES, 96, 96)
    network["up0"].reset_parameters()
    network["down0"] = torch.nn.Conv2d(14, 32, 2, stride=2)
    save_weights(tmp_path / "w.safetensors", network, "layered", {})
    expected = network(features[:, :14]).detach()

    compiled = load_network(tmp_path / "w.safetensors")
    continued = replace(PRESETS["polish"], start=str(tmp_path / "w.safetensors")).build_network()

    outputs = compiled(features[0].permute(1, 2, 0).contiguous().numpy())
    np.testing.assert_allclose(outputs, expected[0].permute(1, 2, 0), atol=1e-4)
    np.testing.assert_allclose(continued(features).detach(), expected, atol=1e-4)


def test_a_checkpoint_of_release_0_2_goes_on_learning():
    def step(network, optimizer, features):
        network(torch.ones(1, features, 32, 32)).sum().backward()
        optimizer.step()

    former, network = Network(), Network()
    former["down0"] = torch.nn.Conv2d(14, 32, 2, stride=2)
    former["up0"].reset_parameters()
    former_optimizer, optimizer = map(PRESETS["compact"].build_optimizer, (former, network))
    step(former, former_optimizer, 14)

    network.load_state_dict(former.state_dict())
    optimizer.load_state_dict(former_optimizer.state_dict())
    step(network, optimizer, FEATURES)

    assert network["down0"].weight[:, 14:].abs().sum() > 0
