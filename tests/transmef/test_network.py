import numpy as np
import pytest
import torch
from skimage import data

import fusekit
from cases import brighten, darken
from fusekit_transmef.checkpoints import load_network
from fusekit_transmef.network import Network, Shape
from release_weights import release_state

SMALL = Shape(cnn=(4,), enhancement=(6,), decoder=(4,), layers=1, heads=1, mlp=16, dropout=0)


@pytest.fixture(scope="module")
def state():
    return release_state()


@pytest.fixture(scope="module")
def pair():
    scene = data.camera()[64:320, 128:384]
    return [darken(scene), brighten(scene)]


@pytest.mark.parametrize("prefix", ["", "module."])
def test_the_authors_checkpoint_gives_their_output(prefix, state, pair, golden, tmp_path):
    path = tmp_path / "best_model.pth"
    torch.save({"epoch": 3, "model": {prefix + key: value for key, value in state.items()}}, path)
    expected = np.load(golden / "transmef-release-output.npy")
    floats = [image.astype(np.float32) / 255 for image in pair]

    with torch.no_grad():
        raw = load_network(path).eval().fuse(torch.from_numpy(np.stack(floats))[None])
    stretched = fusekit.fuse(floats, "transmef", weights=path, device="cpu")

    np.testing.assert_allclose(raw[0, 0], expected, atol=1e-4)
    np.testing.assert_allclose(stretched, (expected - expected.min()) / np.ptp(expected), atol=1e-4)


def test_the_default_shape_is_the_releases():
    unused = 256 + 4 * 9 + 4  # Its class token and one convolution take no part.

    assert sum(p.numel() for p in Network(Shape()).parameters()) == 19_052_553 - unused


@pytest.mark.parametrize("size", [(700, 530), (3, 900), (1, 1)])
def test_tiled_fusion_of_equal_sources_equals_one_pass_over_the_whole_image(size):
    torch.manual_seed(0)
    network, plane = Network(SMALL).eval(), torch.rand(1, 1, *size)

    with torch.no_grad():
        torch.testing.assert_close(network.fuse(plane.repeat(1, 3, 1, 1)), network(plane))


def test_each_group_of_patches_is_put_back_where_it_came_from():
    transformer, planes = Network(SMALL).transformer, torch.rand(2, 600, 290)
    transformer.embedding, transformer.layers = torch.nn.Identity(), torch.nn.Identity()

    assert torch.equal(transformer.eval()(planes), planes)


def test_the_identity_channel_copies_its_input():
    network, planes = Network(SMALL), torch.rand(2, 1, 40, 33)

    network.reserve_identity_channel()

    torch.testing.assert_close(network(planes), planes)


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_checkpoint_with_objects_is_refused_without_running_them(pair, tmp_path):
    torch.save({"model": Payload(tmp_path / "ran")}, tmp_path / "odd.pth")

    with pytest.raises(fusekit.InputError, match="never loaded"):
        fusekit.fuse(pair, "transmef", weights=tmp_path / "odd.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("absent.pth", lambda path: None, "Cannot read"),
        ("cut.safetensors", lambda path: path.write_bytes(b"1234"), "Cannot read"),
        ("other.pth", lambda path: torch.save({"a": torch.ones(1)}, path), "not the TransMEF"),
        ("part.pth", lambda path: torch.save({"encoder.inc.x": torch.ones(1)}, path), "do not fit"),
    ],
)
def test_unusable_weights_are_named(name, write, message, pair, tmp_path):
    write(tmp_path / name)

    with pytest.raises(fusekit.InputError, match=message) as raised:
        fusekit.fuse(pair, "transmef", weights=tmp_path / name)
    assert name in str(raised.value)
