"""The rules of MEFLUT, FFMEF, ReFusion, SDNet and MUFusion beyond their reference outputs."""

import numpy as np
import pytest
import torch
from skimage import data
from torch.nn import functional

import cases
import fusekit
from fusekit.nn.cost import measure_cost
from fusekit.nn.passes import map_bands, update_by_tiles
from fusekit.nn.plain import plain_forms
from fusekit.plugin_host.methods import make_fuser
from fusekit_learned.networks.narrow import NarrowConv
from plain_forms import plain_form

real_weights = pytest.mark.usefixtures("mirror")
SCENE = data.coffee()[100:140, 200:253]


@real_weights
@pytest.mark.parametrize("method", ["ffmef", "meflut", "mufusion", "refusion", "sdnet"])
def test_exposures_may_come_in_any_order(method):
    sources, _ = cases.exposure_pair(SCENE)

    forwards, backwards = (fusekit.fuse(sources[::way], method, "exposure") for way in (1, -1))

    np.testing.assert_allclose(forwards, backwards.astype(int), atol=1)


@real_weights
def test_meflut_shrinks_a_larger_image_as_its_authors_do():
    result = fusekit.fuse(cases.exposure_pair(data.coffee())[0], "meflut")

    assert result.mean() == pytest.approx(117.883, abs=0.002)  # From the authors' code.
    assert result[100, 200].tolist() == [151, 110, 59]


@real_weights
def test_meflut_shares_its_four_tables_among_the_neighbours_in_a_longer_bracket():
    darkest, dark, bright, brightest = (SCENE // divisor for divisor in (8, 4, 2, 1))
    four = [darkest, dark, bright, brightest]

    # Ranks 0 to 7 fall to the tables 0, 0, 1, 1, 2, 2, 3 and 3.
    twice = fusekit.fuse(four * 2, "meflut")

    np.testing.assert_allclose(twice, plain_form("meflut", "exposure")(np.stack(four)) / 1, atol=1)


@real_weights
def test_refusion_takes_the_colour_of_one_source_as_it_is_if_the_other_is_gray():
    color = SCENE // 8 + 100
    gray = np.dstack([SCENE[..., 1]] * 3)

    result = fusekit.fuse([gray, color], "refusion", "focus")

    unclipped = ((result > 0) & (result < 255)).all(axis=2)
    assert unclipped.mean() > 0.9
    assert np.ptp((result.astype(int) - color)[unclipped], axis=1).max() <= 1


@real_weights
@pytest.mark.parametrize("size", [(5, 130), (252, 129)], ids=["mirrored", "repeated patch"])
def test_mufusion_places_its_patches_as_the_release_does(size):
    sources, _ = cases.focus_pair(data.camera()[100 : 100 + size[0], 200 : 200 + size[1]])

    result = fusekit.fuse(sources, "mufusion", "focus", device="cpu")

    expected = plain_form("mufusion", "focus")(np.stack(sources)[..., None])[..., 0]
    np.testing.assert_allclose(result, expected.astype(int), atol=1)


@pytest.mark.parametrize(
    ("method", "task", "datasets"),
    [
        ("ffmef", "exposure", set()),
        ("ffmef", "focus", {"mfifb", "lytro", "mffw2"}),
        ("ffmef", "infrared", {"vifb"}),
        ("mufusion", "infrared", {"roadscene"}),
    ],
)
def test_weights_name_the_benchmarks_that_they_were_trained_on(method, task, datasets):
    assert set(make_fuser(method, task=task).trained_on()) == datasets


@real_weights
@pytest.mark.parametrize(
    ("method", "parameters", "per_pixel"),
    # The parameters are those of the authors' files. Nine patches cover 256×256 pixels.
    [
        ("ffmef", 7662, 14_494),
        ("mufusion", 554_721, 167_040 * 9 / 4),
        ("refusion", 59_856, 59_280),
        ("sdnet", 114_820 // 4, 28_576),
    ],
)
def test_the_cost_is_the_releases_in_spite_of_the_shortcuts(method, parameters, per_pixel):
    cost = measure_cost(make_fuser(method, task="exposure"))

    assert cost.parameters == parameters
    # `per_pixel` counts only convolutions. Attention and predicted filters add under 1%.
    assert cost.multiply_adds / 256**2 == pytest.approx(per_pixel, rel=0.01)


@real_weights
@pytest.mark.parametrize("method", ["ffmef", "mufusion", "refusion"])
def test_the_form_whose_cost_is_counted_gives_the_same_image(method):
    sources, _ = cases.exposure_pair(SCENE)

    with plain_forms():
        counted = fusekit.fuse(sources, method, "exposure", device="cpu")

    expected = plain_form(method, "exposure")(np.stack(sources))
    np.testing.assert_allclose(counted, expected.astype(int), atol=1)


@pytest.mark.parametrize("width", [1, 4, 7])
@pytest.mark.parametrize("side", [1, 3])
def test_a_narrow_convolution_is_the_plain_one(width, side):
    random = torch.Generator().manual_seed(0)
    shapes = (4, 8, side, side), (4,), (1, 8, 5, width)
    kernel, bias, features = (torch.randn(shape, generator=random) for shape in shapes)

    result = NarrowConv(kernel, bias)(*features.split(4, dim=1))

    expected = functional.conv2d(features, kernel, bias, padding="same")
    torch.testing.assert_close(result, expected)


@pytest.mark.parametrize(
    "update",
    [lambda blur, x: update_by_tiles(blur, x, 1, 24), lambda blur, x: map_bands(blur, x, out=x)],
    ids=["tiles", "bands"],
)
def test_an_update_in_place_reads_no_pixel_that_it_has_written(update):
    features = torch.rand(1, 2, 70, 2000, generator=torch.Generator().manual_seed(0))
    blur = torch.nn.AvgPool2d(3, 1, 1)
    expected = blur(features)

    update(blur, features)

    torch.testing.assert_close(features, expected)
