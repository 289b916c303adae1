"""The methods beside the authors' outputs, and beside their own plain forms."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data

import cases
import fusekit
from fusekit.nn import tiling
from fusekit.nn.fuser import TorchFuser
from fusekit.plugin_host.methods import in_setting, make_fuser
from fusekit_learned.plugin import register_methods
from plain_forms import plain_form

METHODS = {method.name: method for method in register_methods()}
NETWORKS = [name for name, method in METHODS.items() if issubclass(method, TorchFuser)]
FETCHED = [name for name, method in METHODS.items() if method.downloads]
REFERENCES = [
    pytest.param(name, path, id=f"{name}-{path.stem}")
    for name in FETCHED
    for path in sorted((Path(__file__).parents[1] / "golden" / "methods" / name).iterdir())
    if not path.stem.startswith("infrared")  # See test_infrared_networks.py.
]
# These enlarge the steps of an 8-bit intermediate, which now and then rounds the other way.
AMPLIFYING = {"ifcnn_mean", "pmgi", "deepfuse", "sdnet"}
PAIRS = {"exposure": cases.exposure_pair, "focus": cases.focus_pair}


@pytest.fixture(params=METHODS)
def name(request):
    if request.param in FETCHED:
        request.getfixturevalue("mirror")
    return request.param


def pair_task(name):
    return [task for task in METHODS[name].tasks if task in PAIRS][-1]


def on_the_cpu(name, **options):
    return in_setting(make_fuser(name, **options), task=None, device="cpu")


def assert_agrees(name, result, reference):
    error = np.abs(np.atleast_3d(result).astype(int) - np.atleast_3d(reference))
    assert error.max() <= (2 if name in AMPLIFYING and result.ndim == 3 else 1)
    assert np.mean(error > 1) <= 0.001


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize(("method", "path"), REFERENCES)
def test_the_authors_outputs_are_reproduced(method, path):
    sources = cases.focus_triple() if path.stem == "focus_triple" else cases.CASES[path.stem]()[0]

    result = fusekit.fuse(sources, on_the_cpu(method), path.stem.split("_")[0])

    assert_agrees(method, result, np.asarray(Image.open(path)))


@pytest.mark.parametrize("color", [False, True], ids=["gray", "color"])
def test_tiled_and_folded_form_gives_the_plain_forms_image(name, color, monkeypatch):
    monkeypatch.setattr(tiling, "_tiles", _small_tiles(tiling._tiles))
    task, scene = pair_task(name), data.coffee()[90:251, 180:357]
    sources, _ = PAIRS[task](scene if color else scene[..., 1])
    # CLAHE triples a step here, so even a float64 network would be 3 levels from the plain form.
    options = {"enhance": False} if name == "ifcnn_mean" else {}

    result = fusekit.fuse(sources, on_the_cpu(name, **options), task)

    stack = np.stack([np.atleast_3d(source) for source in sources])
    assert_agrees(name, result, plain_form(name, task)(stack, **options))


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize("method", ["deepfuse", "ifcnn_mean", "pmgi", "u2fusion"])
def test_sums_that_round_otherwise_as_on_other_hardware_move_no_value_two_levels(
    method, monkeypatch
):
    sources, _ = cases.exposure_pair(data.astronaut()[:256, 128:384])
    fuser = make_fuser(method, device="cpu", **({"task": "exposure"} if method == "pmgi" else {}))
    run_network, outputs = type(fuser).run_network, []

    def with_other_rounding(self, stack):
        outputs[:] = outputs or [run_network(self, stack)]
        # Any two then differ by 0.0001 of a level on average, as float32 does from float64.
        levels = random.uniform(-1.5e-4, 1.5e-4, outputs[0].shape)
        return (outputs[0] + levels * np.ptp(outputs[0]) / 255).astype(np.float32)

    random = np.random.default_rng(0)
    monkeypatch.setattr(type(fuser), "run_network", with_other_rounding)

    results = np.array([fusekit.fuse(sources, fuser) for _ in range(4)])

    assert np.ptp(results, axis=0).max() <= 1


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize("size", [(1, 1), (3, 14), (13, 12)])
def test_ifcnns_exact_pixels_are_the_networks_up_to_the_border(size):
    lumas = np.random.default_rng(0).integers(256, size=(3, *size), dtype=np.uint8)
    fuser = make_fuser("ifcnn_mean", device="cpu")

    exact = fuser.network().exact_pixels(lumas, *np.indices(size).reshape(2, -1))

    np.testing.assert_allclose(exact, fuser.run_network(lumas[..., None]).reshape(-1, 3), atol=1e-5)


def _small_tiles(tiles):
    return lambda images, radius, stride, _side: tiles(images, radius, stride, 64)


@pytest.mark.parametrize("name", NETWORKS, indirect=True)
def test_a_network_makes_no_tensor_on_another_device(name):
    fuser = in_setting(make_fuser(name), task="focus", device=None)
    network = fuser.load_network().to("meta")
    shape = (1, 1) if name in ("sesf", "mefnet") else (2, 1)

    with torch.inference_mode():
        assert fuser.infer(network, torch.empty(*shape, 1700, 100, device="meta")).is_meta


@pytest.mark.parametrize("name", NETWORKS, indirect=True)
def test_half_precision_stays_near_the_full(name):
    task = pair_task(name)
    sources, _ = PAIRS[task](data.camera()[100:164, 200:264])

    full, half = (fusekit.fuse(sources, name, task, precision=p) for p in ("float32", "float16"))

    assert np.abs(full.astype(int) - half).mean() < 2
