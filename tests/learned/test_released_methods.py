"""Options and limits of the methods whose weights are fetched."""

import numpy as np
import pytest
from skimage import data

import cases
import fusekit
from fusekit.errors import DownloadError, InputError
from fusekit.nn.fuser import _ready_network
from fusekit.plugin_host.methods import make_fuser
from fusekit_learned.sesf import SESF
from fusekit_learned.u2fusion import RELEASE

real_weights = pytest.mark.usefixtures("mirror")


@pytest.fixture
def empty_mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("FUSEKIT_MIRROR", str(tmp_path / "mirror"))
    monkeypatch.setenv("FUSEKIT_CACHE", str(tmp_path / "cache"))
    _ready_network.cache_clear()
    return tmp_path / "mirror"


@real_weights
def test_ifcnn_without_enhancement_gives_the_authors_networks_gray():
    sources, _ = cases.CASES["exposure_gray"]()

    luma = fusekit.fuse(sources, "ifcnn_mean", enhance=False)

    assert luma.mean() == pytest.approx(116.394, abs=0.001)  # From the authors' code.


@real_weights
@pytest.mark.parametrize(("case", "ones"), [("focus_gray_odd", 9637), ("focus_color", 12348)])
def test_sesfs_focus_map_is_the_authors(case, ones):
    stack = np.stack([np.atleast_3d(source) for source in cases.CASES[case]()[0]])

    _, focus_map = SESF(device="cpu").fuse_and_map(stack)

    assert np.sum(focus_map == 0) == ones


@real_weights
def test_sesfs_older_weights_are_others_that_also_find_the_sharp_half():
    sources, _ = cases.focus_pair(scene := data.coins())

    old, new = (fusekit.fuse(sources, "sesf", release=year) for year in (2019, 2020))

    assert not np.array_equal(old, new)
    assert np.abs(old.astype(int) - scene).mean() < 0.5


@real_weights
def test_u2fusions_older_scaling_stretches_the_same_output():
    sources, _ = cases.CASES["focus_gray_odd"]()
    low = 255 * 0.0854 / 0.8427  # The least and the greatest output of the authors' network.

    new, old = (fusekit.fuse(sources, "u2fusion", scaling=name) for name in ("max", "min_max"))

    np.testing.assert_allclose(old, (new - low) * 255 / (255 - low), atol=1.2)


@pytest.mark.parametrize("method", ["u2fusion", "pmgi", "deepfuse"])
def test_flat_sources_are_averaged_and_not_stretched(method):
    sources = [np.full((20, 30, 3), color, np.uint8) for color in ((10, 20, 30), (90, 120, 250))]

    assert (fusekit.fuse(sources, method) == (50, 70, 140)).all()


@real_weights
@pytest.mark.parametrize("method", ["ifcnn_max", "mefnet", "sesf"])
def test_sixteen_bit_sources_keep_their_depth(method):
    sources, _ = cases.CASES["focus_color"]()

    deep = fusekit.fuse([source * np.uint16(257) for source in sources], method)

    np.testing.assert_allclose(deep / 257, fusekit.fuse(sources, method), atol=1.01)
    assert (deep % 257).any()


def test_mefnet_refuses_a_strip_whose_small_copy_would_be_huge():
    with pytest.raises(InputError, match="5000x2"):
        fusekit.fuse([np.zeros((2, 5000), np.uint8)] * 2, "mefnet")


def test_pmgi_does_not_pick_weights_without_a_task():
    with pytest.raises(InputError, match="exposure, focus or infrared"):
        make_fuser("pmgi").prepare()


def test_a_file_with_another_checksum_is_never_loaded(empty_mirror):
    path = empty_mirror / RELEASE.repository / RELEASE.commit / RELEASE.path
    path.parent.mkdir(parents=True)
    path.write_bytes(bytes(2_636_868))

    with pytest.raises(DownloadError, match="SHA256"):
        make_fuser("u2fusion").prepare()


@pytest.mark.usefixtures("empty_mirror")
def test_our_own_weights_need_no_download():
    sources, _ = cases.focus_pair(scene := data.chelsea())

    for method in ("cnn", "mmfnet"):
        assert np.abs(fusekit.fuse(sources, method).astype(int) - scene).mean() < 0.5
