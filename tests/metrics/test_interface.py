"""The metrics as functions: what they accept, what they refuse, and where they can be called."""

import inspect
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

import fusekit_metrics
from cases import CASES
from fusekit.errors import InputError, NotApplicableError, PluginError
from fusekit.metric import metric
from fusekit_metrics import METRICS, en, gt_ssim, mef_ssim, mi, qabf, qy, score
from fusekit_metrics.plugin import register_metrics

SOURCES, FUSED = CASES["exposure_color_odd"]()
SAMPLE = ["mi", "ag", "qabf", "viff", "qp", "mef_ssim"]


@pytest.mark.parametrize(
    "recast",
    [
        lambda image: image.astype(np.uint16) * 257,
        lambda image: image / 255,
        lambda image: (image / 255).astype(np.float32),
        np.asfortranarray,
        lambda image: np.repeat(image, 2, axis=1)[:, ::2],
        torch.from_numpy,
        lambda image: torch.tensor(image / 255, requires_grad=True),
    ],
    ids=["uint16", "float64", "float32", "fortran", "strided", "tensor", "tensor with gradient"],
)
def test_every_form_of_one_picture_gets_one_score(recast):
    scores = score(recast(FUSED), [recast(source) for source in SOURCES], SAMPLE)

    assert scores == score(FUSED, SOURCES, SAMPLE)


def test_sources_may_be_a_stack_or_an_iterator():
    assert mi(FUSED, np.stack(SOURCES)) == mi(FUSED, iter(SOURCES)) == mi(FUSED, SOURCES)


@pytest.mark.parametrize("color", ["channels", "gray", "side_by_side"])
def test_a_gray_image_among_rgb_ones_counts_as_three_equal_channels(color):
    gray = FUSED[..., 1]

    assert qabf(gray, SOURCES, color) == qabf(np.dstack([gray] * 3), SOURCES, color)


def test_mef_ssim_scores_gray_under_the_channels_rule():
    assert mef_ssim(FUSED, SOURCES) == mef_ssim(FUSED, SOURCES, "gray")


def test_a_metric_of_the_fused_image_needs_no_sources():
    assert en(np.eye(2)) == 1


@pytest.mark.parametrize(
    ("fused", "sources", "message"),
    [
        (FUSED, [SOURCES[0], SOURCES[1][1:]], "fused image is 151x127 but source 2 is 151x126"),
        (FUSED, [np.full(FUSED.shape, np.nan), FUSED], "source 1 holds NaN"),
        (FUSED.transpose(2, 0, 1), SOURCES, "fused image .* channels first"),
        (FUSED.astype(float), SOURCES, "must lie in 0..1"),
        (FUSED, SOURCES[0], "must be a list of images"),
        (FUSED, ["dark.png", "bright.png"], "source 1 is a path"),
        (FUSED, None, "must be a list of images"),
    ],
)
def test_bad_images_get_an_error_that_names_the_cause(fused, sources, message):
    with pytest.raises(InputError, match=message) as error:
        qabf(fused, sources)

    assert not isinstance(error.value, NotApplicableError)


@pytest.mark.parametrize(
    ("function", "count", "message"),
    [(qy, 3, "exactly two"), (qabf, 1, "two or more"), (gt_ssim, 2, "ground truth")],
)
def test_a_wrong_number_of_sources_is_not_applicable(function, count, message):
    with pytest.raises(NotApplicableError, match=f"{message}.* but got {count}"):
        function(FUSED, [FUSED] * count)


def test_an_unknown_colour_rule_is_refused_for_gray_images_too():
    with pytest.raises(InputError, match="channels, gray, side_by_side"):
        en(np.eye(2), color="grey")


def test_an_unknown_id_gets_a_suggestion():
    with pytest.raises(InputError, match="Try one of: qabf"):
        score(FUSED, SOURCES, ["QABF"])


@pytest.mark.parametrize("name", METRICS)
def test_each_id_is_a_plain_documented_picklable_function(name):
    function = getattr(fusekit_metrics, name)

    assert inspect.isfunction(function)
    assert list(inspect.signature(function).parameters) == ["fused", "sources", "color"]
    assert function.__doc__.startswith(function.metric.summary)
    assert function.metric.citation
    assert pickle.loads(pickle.dumps(function)) is function
    assert pickle.loads(pickle.dumps(function.metric)) == function.metric
    assert function.metric in register_metrics()


def test_a_third_party_formula_gets_the_checks_and_the_colour_rules():
    @metric(name="gain", better="zero")
    def added_brightness(fused, sources):
        """Mean level above that of the first source."""
        return fused.pixels.mean() - sources[0].pixels.mean()

    red, black = np.array([[[255, 0, 0]]], np.uint8), np.zeros((1, 1))

    assert added_brightness.metric.name == "gain"
    assert added_brightness(red, [black, black]) == 255 / 3
    assert added_brightness(red, [black, black], "gray") == 76


def test_a_misspelt_declaration_is_refused():
    with pytest.raises(PluginError, match="higher, lower, zero"):
        metric(better="larger")(lambda fused, sources: 0.0)


def test_threads_get_the_same_scores():
    results = [np.roll(FUSED, shift, axis=0) for shift in range(4)]

    with ThreadPoolExecutor(4) as pool:
        scores = list(pool.map(lambda fused: score(fused, SOURCES, SAMPLE), results))

    assert scores == [score(fused, SOURCES, SAMPLE) for fused in results]


def score_first_of_batch(batch):
    return score(batch[0], SOURCES, SAMPLE)


@pytest.mark.skipif(sys.platform != "linux", reason="DataLoader forks on Linux only")
def test_data_loader_workers_get_the_same_scores():
    expected = score(FUSED, SOURCES, SAMPLE)
    loader = torch.utils.data.DataLoader(
        [FUSED] * 2, num_workers=1, collate_fn=score_first_of_batch, multiprocessing_context="fork"
    )

    assert list(loader) == [expected] * 2


def test_importing_the_plugin_loads_nothing_heavy():
    code = "import sys, fusekit_metrics.plugin; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not {"torch", "cv2", "click", "numba", "pywt", "scipy.fft", "fusekit.cli"} & set(loaded)


@pytest.mark.parametrize("declared", METRICS.values(), ids=METRICS)
def test_the_table_in_the_docs_is_the_declaration(declared):
    page = (Path(__file__).parents[2] / "docs/metrics.md").read_text(encoding="utf-8")
    low, high = declared.bounds
    span = f"{low:g} to {high:g}".replace("inf", "∞")
    cells = [declared.summary, declared.better, span, declared.sources, declared.min_side]
    row = f"| `{declared.name}` | {' | '.join(map(str, cells))} | {declared.citation} |"

    assert row in page.splitlines(), f"docs/metrics.md needs this row:\n{row}"
