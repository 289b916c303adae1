"""The simulated scenes, the two recipes and the weights that they made."""

import csv

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data

import cases
import fusekit
from fusekit.errors import InputError
from fusekit.nn.training.random_stream import RandomStream
from fusekit.nn.training.recipe import Examples
from fusekit.simulate import Layer, focus_stack, random_matte
from fusekit_learned.networks.mmfnet import Network
from fusekit_learned.training.cnn import CNNRecipe
from fusekit_learned.training.mmfnet import MMFNetRecipe
from fusekit_learned.training.scenes import Defocus, matte_scene
from fusekit_learned.weights import shipped

CPU = torch.device("cpu")
RECIPES = pytest.mark.parametrize(
    "recipe", [CNNRecipe(crop=32), MMFNetRecipe(crop=32)], ids=["cnn", "mmfnet"]
)


def batch(image):
    return torch.tensor(np.atleast_3d(image), dtype=torch.float32).permute(2, 0, 1)[None]


def photos(recipe, count):
    squares = [batch(data.astronaut()[20 * n :][:256, :256] / 255) for n in range(count)]
    return torch.cat(squares)[:, : 3 if recipe.color else 1]


def test_batched_scenes_are_those_of_the_simulator():
    front, back = data.astronaut()[:96, 150:246] / 255, data.coffee()[:96, :96] / 255
    matte, inside = random_matte((96, 96)), np.s_[..., 10:-10, 10:-10]
    layers = [Layer(front, 0, matte), Layer(back, 2.5)]
    sources, truth, _ = focus_stack(layers, blur="gaussian", linear_light=False)

    defocus = Defocus(torch.tensor([2.5]), torch.zeros(1, 2))
    scene = matte_scene(batch(front), batch(matte), batch(back), defocus)

    for ours, theirs in zip(scene[:3], [*sources, truth], strict=True):
        torch.testing.assert_close(ours[inside], batch(theirs)[inside], atol=1e-4, rtol=0)


def test_the_guidance_is_undecided_as_far_as_the_blur_shows_in_8_bits():
    matte = (torch.arange(32) < 16).float().expand(1, 1, 32, 32)

    scene = matte_scene(matte, matte, matte, Defocus(torch.tensor([2.0]), torch.zeros(1, 2)))

    # A Gaussian's tail holds half a level beyond 2.88 σ, which covers six pixel centres.
    assert scene.guidance[0, 0, 16].tolist() == [1] * 10 + [0.5] * 12 + [0] * 10


def test_mmfnets_loss_weighs_the_boundary_five_times():
    targets = torch.zeros(1, 4, 1, 2)
    targets[0, 3, 0] = torch.tensor([0.5, 1])
    outputs = targets.clone()
    outputs[0, :, 0, 0] += torch.tensor([0.3, 0.4, 0, 0.1])  # A colour distance of 0.5.

    loss = MMFNetRecipe().loss(outputs, Examples(targets, targets))

    assert float(loss) == pytest.approx(0.25 + 1.25 / 3 + 0.2 * 0.05)


def test_mmfnet_at_the_authors_size_has_their_number_of_parameters():
    with torch.device("meta"):
        assert sum(tensor.numel() for tensor in Network(64, 128, 16).parameters()) == 5_218_372


@RECIPES
def test_an_example_does_not_depend_on_how_processes_share_the_batch(recipe):
    whole = recipe.examples(photos(recipe, 4), RandomStream(1, 4, CPU))
    half = recipe.examples(photos(recipe, 4)[2:], RandomStream(1, 4, CPU, slice(2, 4)))

    torch.testing.assert_close(tuple(half), tuple(part[2:] for part in whole))


@RECIPES
def test_a_step_in_half_precision_has_finite_gradients(recipe):
    network, examples = (
        recipe.build_network(),
        recipe.examples(photos(recipe, 2), RandomStream(0, 2, CPU)),
    )

    with torch.autocast("cpu", torch.float16):
        outputs = network(examples.inputs)
    recipe.loss(outputs.float(), examples).backward()

    assert all(tensor.grad.isfinite().all() for tensor in network.parameters())


@pytest.mark.parametrize(
    ("method", "preset"),
    [
        ("cnn", "compact:widths=8,8,8,crop=24,batch=8,rate=0.003,steps=60"),
        ("mmfnet", "compact:boundary_blocks=0,crop=32,batch=4,rate=0.002,steps=200"),
    ],
)
def test_a_short_training_learns_and_its_weights_beat_the_mean(cli, tmp_path, method, preset):
    for index in range(16):
        square = data.astronaut()[25 * index :, 20 * index :][:96, :96]
        Image.fromarray(square).save(tmp_path / f"{index}.png")
    preset, out = f"{preset},size=96,holdout=0.25,validations=2", tmp_path / "out"
    sources, _ = cases.focus_pair(scene := data.chelsea()[70:198, 130:322])

    cli("train", method, "--data", tmp_path, "--preset", preset, "--out", out, "--device", "cpu")

    first, second = csv.DictReader((out / "history.csv").read_text().splitlines())
    assert float(second["training_loss"]) < float(first["training_loss"])
    fused = fusekit.fuse(sources, method, weights=out / "weights.safetensors")
    assert np.abs(fused - 1.0 * scene).mean() < 0.7 * np.abs(np.mean(sources, 0) - scene).mean()


def test_the_cnn_needs_three_widths():
    with pytest.raises(InputError, match="three numbers"):
        CNNRecipe(widths=(8, 8))


@pytest.mark.parametrize("method", ["cnn", "mmfnet"])
def test_shipped_weights_are_small(method):
    assert shipped(method).stat().st_size < 2_000_000
