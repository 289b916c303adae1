"""What users may expect of every installed method."""

import numpy as np
import pytest
from skimage import data

import fusekit
from cases import box_blur, brighten, darken
from fusekit.registry import installed

METHODS = installed().methods
OPTIONS = {
    "csr": {"max_iterations": 10},  # For speed.
    "ifcnn_mean": {"enhance": False},  # Its authors' last step moves every level, by design.
}


@pytest.fixture(params=sorted(METHODS))
def name(request):
    if METHODS[request.param].downloads:
        request.getfixturevalue("mirror")
    return request.param


def fuse(sources, name):
    return fusekit.fuse(sources, name, **OPTIONS.get(name, {}))


def stack_for(name, photo, count=2):
    if "exposure" in METHODS[name].tasks:
        return [darken(photo), brighten(photo), photo, photo // 2, photo // 3][:count]
    blurred, stripes = box_blur(photo, 2), np.arange(photo.shape[1]) * count // photo.shape[1]
    sharp = (stripes == index for index in range(count))
    return [np.where(mask if photo.ndim == 2 else mask[:, None], photo, blurred) for mask in sharp]


@pytest.mark.parametrize("count", [2, 5])
@pytest.mark.parametrize("photo", [data.camera, data.chelsea])
def test_odd_sized_stacks_give_a_likeness_of_the_scene(name, photo, count):
    scene = photo()[100:145, 180:233]
    sources = stack_for(name, scene, count)
    copies = [source.copy() for source in sources]

    fused = fuse(sources, name)

    assert (fused.shape, fused.dtype) == (scene.shape, np.uint8)
    assert np.corrcoef(fused.ravel(), scene.ravel())[0, 1] > 0.5
    np.testing.assert_array_equal(sources, copies)
    np.testing.assert_array_equal(fuse(sources, name), fused)


@pytest.mark.parametrize(("dtype", "scale"), [(np.uint16, 257), (np.float32, 1 / 255)])
def test_deeper_sources_give_the_same_picture(name, dtype, scale):
    sources = stack_for(name, data.chelsea()[100:145, 180:233])

    fused = fuse([(source * float(scale)).astype(dtype) for source in sources], name)

    assert fused.dtype == dtype
    assert np.abs(fused / scale - fuse(sources, name)).mean() < 1


@pytest.mark.parametrize("size", [(1, 1), (3, 3), (2, 40)])
def test_tiny_images_are_fused_or_refused_by_size(name, size):
    sources = list(np.random.default_rng(0).integers(60, 200, (2, *size, 3), np.uint8))

    if min(size) < (side := METHODS[name].min_side):
        with pytest.raises(fusekit.InputError, match=f"at least {side}x{side}"):
            fuse(sources, name)
    else:
        assert fuse(sources, name).mean() > 20


@pytest.mark.parametrize("level", [0, 128, 255])
def test_flat_sources_keep_their_level(name, level):
    fused = fuse([np.full((40, 44, 3), level, np.uint8)] * 2, name)

    assert np.abs(fused.astype(int) - level).max() <= 2


def test_identical_sources_give_their_picture(name):
    scene = data.chelsea()[100:145, 180:233]

    assert np.corrcoef(fuse([scene, scene], name).ravel(), scene.ravel())[0, 1] > 0.7
