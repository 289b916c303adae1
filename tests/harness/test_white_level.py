"""One picture gets one score, whatever its depth and whichever command scores it."""

import json

import numpy as np
import pytest
import tifffile
from skimage import data

import fusekit
import fusekit_metrics
from cases import exposure_pair
from fusekit.fusion.loading import load_sources

SOURCES, FUSED = exposure_pair(data.camera()[100:196, 150:270])  # The bright one is clipped.
QABF = fusekit_metrics.qabf(FUSED, SOURCES)


def at(white, image):
    return np.round(image * (white / 255)).astype(np.uint16)


def write(path, image, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(path, image, **options)
    return path


@pytest.fixture
def scored(tmp_path, cli):
    """Return the scores of ``score`` and of ``run``, or their two complaints."""

    def scored(fused, sources, *words, **tags):
        files = [write(tmp_path / f"data/s/{n}.tif", x, **tags) for n, x in enumerate(sources)]
        result = write(tmp_path / "theirs/s.tif", fused)
        alone = cli("score", result, *files, "--metric=qabf", "--json", *words)
        run = [f"--dataset={tmp_path}/data", f"--results=t={result.parent}", f"--out={tmp_path}/r"]
        among = cli("run", *run, "--metric=qabf", "--workers=0", *words)
        if alone.exit_code or among.exit_code:
            return alone.stderr, among.stderr
        return json.loads(alone.stdout)["qabf"], fusekit.Results.load(tmp_path / "r").summary["t"][
            "qabf"
        ]

    return scored


def with_pixel(level, image):
    image[5, 5] = level
    return image


@pytest.mark.parametrize("white", [1023, 4095, 16383, 65535])
@pytest.mark.parametrize("form", ["uint8", "float", "as the sources", "full range"])
def test_every_form_of_a_picture_gets_one_score(form, white, scored):
    forms = {
        "uint8": FUSED,
        "float": (FUSED / 255).astype(np.float32),
        "as the sources": at(white, FUSED),
        "full range": at(65535, FUSED),
    }

    assert scored(forms[form], [at(white, each) for each in SOURCES]) == (QABF, QABF)


@pytest.mark.parametrize("level", [4096, 65535])
def test_one_pixel_above_white_does_not_change_the_scale(level, scored):
    expected = fusekit_metrics.qabf(with_pixel(255, FUSED.copy()), SOURCES)

    scores = scored(with_pixel(level, at(4095, FUSED)), [at(4095, each) for each in SOURCES])

    assert scores == (expected, expected)


def test_dim_16_bit_sources_stay_dim(scored):
    dim = [each // 3 for each in SOURCES]
    expected = fusekit_metrics.qabf(FUSED // 3, dim)

    assert scored(FUSED // 3, [at(65535, each) for each in dim]) == (expected, expected)


UNCLIPPED = [np.minimum(each, 250) for each in SOURCES]


def test_sources_that_would_lose_their_levels_need_their_white(scored):
    sources, expected = [at(4095, x) for x in UNCLIPPED], fusekit_metrics.qabf(FUSED, UNCLIPPED)

    assert all("--white" in complaint for complaint in scored(FUSED, sources))
    assert scored(FUSED, sources, "--white=4095") == (expected, expected)
    assert all("above the white of 1023" in each for each in scored(FUSED, sources, "--white=1023"))


@pytest.mark.parametrize(
    "tags",
    [
        {"extratags": [(281, "H", 1, 4095, True)]},  # MaxSampleValue.
        {"ome": True, "metadata": {"SignificantBits": 12}},
    ],
)
def test_a_tag_gives_the_white(tags, scored):
    expected = fusekit_metrics.qabf(FUSED, UNCLIPPED)

    assert scored(FUSED, [at(4095, each) for each in UNCLIPPED], **tags) == (expected, expected)


def test_a_peak_that_merely_happens_to_be_2_to_the_n_less_1_is_no_white(tmp_path):
    frames = [with_pixel(32767, at(30000, each)) for each in UNCLIPPED]

    assert (
        load_sources([write(tmp_path / f"{n}.tif", x) for n, x in enumerate(frames)]).white == 65535
    )


def test_fuse_takes_a_stated_white_and_keeps_the_scale():
    frames = [np.full((8, 8), level, np.uint16) for level in (1000, 3000)]

    def white_or_black(stack):
        return np.full(stack.shape[1:], float(stack.max() > 0.5))

    assert (fusekit.fuse(frames, white_or_black, white=4095) == 4095).all()
    assert (fusekit.fuse(frames, white_or_black) == 0).all()


def test_the_truth_metrics_keep_all_16_bits():
    truth = at(65535, FUSED // 2 + 20)
    sources = [truth + np.uint16(10), truth + np.uint16(30)]  # All three round to the same 8 bits.

    class One(fusekit.Dataset):
        name, task = "one", "focus"

        def scenes(self, limit=None):
            return [fusekit.Scene("s", sources, truth)]

    means = fusekit.run("mean", One(), metrics=["gt_psnr", "gt_ssim"]).summary["mean"]

    assert means["gt_psnr"] == pytest.approx(20 * np.log10(65535 / 20), abs=0.01)
    assert 0.9999 < means["gt_ssim"] < 1
    assert fusekit_metrics.gt_psnr(sources[0] / 65535, [truth]) == pytest.approx(76.33, abs=0.01)


def test_raw_thermal_counts_beside_an_8_bit_visible_are_not_scored_as_flat(tmp_path):
    counts = write(tmp_path / "ir.tif", 7000 + 4 * SOURCES[0].astype(np.uint16))
    scenes = [fusekit.Scene("yard", [counts, write(tmp_path / "vi.tif", SOURCES[1])])]
    settings = {"task": "infrared", "metrics": ["en"]}

    assert "ir.tif runs only from" in str(fusekit.run(["mean"], scenes, **settings).failures)
    assert not fusekit.run(["mean"], scenes, white=65535, **settings).failures
