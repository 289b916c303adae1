"""The networks on infrared-visible pairs."""

import numpy as np
import pytest
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

import cases
import fusekit
from fusekit.plugin_host.methods import make_fuser

pytestmark = pytest.mark.usefixtures("mirror")

RECENT = ["ffmef", "mufusion", "refusion", "sdnet"]
INFRARED, VISIBLE = cases.INFRARED_CASES["infrared_color"]()[0]
SMALL = np.s_[30:70, 40:90]


def output_of(method):
    stack = np.stack([np.dstack([INFRARED] * 3), VISIBLE])
    return make_fuser(method, task="infrared", device="cpu").output(stack)


@pytest.mark.parametrize("method", RECENT)
def test_the_authors_outputs_are_reproduced(method, golden):
    reference = np.asarray(Image.open(golden / "methods" / method / "infrared_color.png"))

    result = fusekit.fuse([INFRARED, VISIBLE], method, "infrared", device="cpu")

    assert np.abs(result.astype(int) - reference).max() <= (2 if method == "sdnet" else 1)
    assert np.mean(result != reference) <= 0.0005


@pytest.mark.parametrize(
    ("method", "title"), [("ifcnn_max", "IFCNN"), ("u2fusion:scaling=min_max", "U2Fusion")]
)
def test_vifbs_results_are_reproduced_up_to_their_compression(method, title, mirror):
    (vifb,) = mirror.glob("xingchenzhang/VIFB/*")
    paths = "input/IR/walking", "input/VI/walking", f"output/fused_images/walking_{title}"
    *sources, published = (np.asarray(Image.open(vifb / f"{path}.jpg")) for path in paths)

    result = fusekit.fuse(sources, method, "infrared")

    assert peak_signal_noise_ratio(published, result) > 36


def test_u2fusion_takes_the_visible_first():
    output = output_of("u2fusion")

    expected = 0.0506, 0.7686, 0.2977  # From the authors' network.
    assert (output.min(), output.max(), output.mean()) == pytest.approx(expected, abs=1e-4)


def test_pmgi_runs_its_infrared_weights_on_the_unrounded_luma():
    levels = 127.5 * output_of("pmgi") + 127.5

    expected = 66.95, 172.73, 107.39  # Of a form within 1 level of published results.
    assert (levels.min(), levels.max(), levels.mean()) == pytest.approx(expected, abs=0.01)


def test_pmgi_moves_each_channel_of_the_visible_alike():
    result = fusekit.fuse([INFRARED, VISIBLE], "pmgi", "infrared")

    unclipped = ((result > 0) & (result < 255)).all(axis=2)
    assert unclipped.mean() > 0.9
    assert np.ptp((result.astype(int) - VISIBLE)[unclipped], axis=1).max() <= 1


@pytest.mark.parametrize("method", [*RECENT, "pmgi", "u2fusion"])
def test_a_gray_visible_gives_the_same_gray_in_however_many_channels_the_infrared_is(method):
    infrared, visible = INFRARED[SMALL], VISIBLE[SMALL][..., 1]

    result = fusekit.fuse([np.dstack([infrared] * 3), visible], method, "infrared")

    assert (result == fusekit.fuse([infrared, visible], method, "infrared")[..., None]).all()


@pytest.mark.parametrize("method", [*RECENT, "pmgi", "u2fusion"])
def test_a_tinted_infrared_lends_the_result_no_colour(method):
    infrared = INFRARED[SMALL] // 2 + 60
    tinted = (infrared[..., None] + [39, -10, -51]).astype(np.uint8)  # Of the same luma.

    result = fusekit.fuse([tinted, VISIBLE[SMALL]], method, "infrared")

    assert (result == fusekit.fuse([infrared, VISIBLE[SMALL]], method, "infrared")).all()
