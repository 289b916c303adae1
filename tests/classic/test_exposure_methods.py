"""The exposure methods, gff and laplacian, against their authors' programs."""

import io

import numpy as np
import pytest
from PIL import Image

import fusekit
from cases import CASES
from fusekit.filters import tiles
from fusekit.image.reading import read_image
from fusekit_classic.exposure.mefopt import Mefopt
from fusekit_classic.exposure.mertens import Mertens
from scenes import psnr

EXPOSURE = ["dsift_ef", "fmmef", "mefaw", "mefopt", "mertens", "pwa", "spd_mef"]
MFIFB = "xingchenzhang/MFIFB/a3cc5104613c97c58e9c9f9da9fd075bd72c12f8"


def quick(method):
    """A few steps of mefopt run all of its code, and end before it can turn chaotic."""
    return "mefopt:iterations=5" if method == "mefopt" else method


@pytest.mark.parametrize(
    ("method", "case"),
    [(method, case) for method in EXPOSURE for case in ("exposure_color_odd", "exposure_triple")]
    + [
        (method, case)
        for method in ("gff", "laplacian")
        for case in ("focus_gray_odd", "focus_color")
    ],
)
def test_output_matches_the_authors_program(golden, method, case):
    reference = read_image(golden / "methods" / method / f"{case}.png")
    chaotic = (method, case) == ("mefopt", "exposure_triple")

    assert psnr(fusekit.fuse(CASES[case]()[0], method), reference) >= (38 if chaotic else 80)


@pytest.mark.parametrize("pair", ["aymaz_13", "temple", "newspaper"])
def test_gff_matches_matlab_after_the_jpeg_step_of_the_benchmark(mirror, pair):
    def through_jpeg(side):
        buffer = io.BytesIO()
        with Image.open(mirror / MFIFB / "input" / pair / f"{pair}_{side}.bmp") as image:
            image.save(buffer, "JPEG", quality=75)
        return np.asarray(Image.open(buffer))

    fused = fusekit.fuse([through_jpeg("A"), through_jpeg("B")], "gff")

    assert psnr(fused, read_image(mirror / MFIFB / "fused_images" / f"{pair}_GFF.bmp")) >= 70


@pytest.mark.parametrize(
    ("case", "expected"),
    [  # The index that the authors' program reports after 0, 1, 2, 5, 10 and 20 steps.
        ("exposure_color_odd", [0.8722933, 0.8751717, 0.8787151, 0.8922808, 0.9190250, 0.9608106]),
        ("exposure_triple", [0.8960483, 0.9039321, 0.9113651, 0.9266891, 0.9514953, 0.9686392]),
    ],
)
def test_mefopt_climbs_as_the_authors_program_does(case, expected):
    stack = np.stack(CASES[case]()[0])
    stack.flags.writeable = False
    ascent = Mefopt().ascend(stack)

    scores = np.array([next(ascent)[1] for _ in range(21)])

    assert scores[[0, 1, 2, 5, 10, 20]] == pytest.approx(expected, abs=2e-7)


@pytest.mark.parametrize(
    ("case", "decibels"), [("exposure_color_odd", 19), ("exposure_triple", 35)]
)
def test_corrected_spd_mef_is_as_far_from_the_release_as_a_plain_patch_code_is(
    golden, case, decibels
):
    release = read_image(golden / "methods" / "spd_mef" / f"{case}.png")

    fused = fusekit.fuse(CASES[case]()[0], "spd_mef:corrected=true")

    assert psnr(fused, release) == pytest.approx(decibels, abs=0.6)


def test_spd_mef_leaves_out_what_moved_in_a_source_other_than_the_anchor():
    dark, middle, bright = CASES["exposure_triple"]()[0]
    with_ghost = dark.copy()
    with_ghost[50:70, 60:80] = np.indices((20, 20, 3))[0] // 2 % 2 * 120

    def change(method):
        still, moved = (
            fusekit.fuse([first, middle, bright], method) for first in (dark, with_ghost)
        )
        return np.abs(moved.astype(int) - still)[50:70, 60:80].mean()

    assert change("spd_mef") < change("pwa") / 4


@pytest.mark.parametrize("method", EXPOSURE)
def test_gray_is_fused_as_three_equal_channels(monkeypatch, method):
    if method == "mefopt":  # Both get exactly one start.
        monkeypatch.setattr(Mertens, "fuse", lambda _, stack: stack[0])
    sources = CASES["exposure_gray"]()[0]

    in_colour = fusekit.fuse([np.dstack([source] * 3) for source in sources], quick(method))

    assert psnr(fusekit.fuse(sources, quick(method)), in_colour[..., 0]) >= 80


def test_mertens_streams_gray_stored_as_rgb_as_it_does_gray():
    gray = np.stack(CASES["exposure_gray"]()[0])[..., None]

    in_colour = Mertens().fuse_frames(gray.repeat(3, axis=3))

    np.testing.assert_allclose(in_colour[..., :1], Mertens().fuse_frames(gray), atol=1)


@pytest.mark.parametrize("method", ["gff", "dsift_ef"])
def test_a_black_frame_does_not_win_the_ties_of_flat_areas(method):
    black, white = np.zeros((90, 90), np.uint8), np.full((90, 90), 255, np.uint8)

    np.testing.assert_array_equal(fusekit.fuse([black, white], method), white)


@pytest.mark.parametrize("method", ["mefaw", "spd_mef"])
def test_methods_that_sort_take_the_sources_in_any_order(method):
    dark, middle, bright = CASES["exposure_triple"]()[0]

    fused = fusekit.fuse([bright, dark, middle], method)

    np.testing.assert_array_equal(fused, fusekit.fuse([dark, middle, bright], method))


@pytest.mark.parametrize("method", [*EXPOSURE, "gff", "dwt", "dwt:wavelet=db2,levels=2"])
def test_tiles_leave_no_seams(monkeypatch, method):
    sources = CASES["exposure_color_odd"]()[0]
    whole = fusekit.fuse(sources, quick(method))
    monkeypatch.setattr(tiles, "_SIDE", 40)
    monkeypatch.setattr(tiles, "_HALOS_PER_SIDE", 1)

    assert psnr(fusekit.fuse(sources, quick(method)), whole) >= 85


@pytest.mark.parametrize("method", [*EXPOSURE, "gff", "laplacian", "dwt"])
def test_result_does_not_depend_on_the_number_of_threads(monkeypatch, method):
    sources = [np.tile(source, (3, 3, 1)) for source in CASES["exposure_triple"]()[0]]
    monkeypatch.setattr(fusekit.threads, "_SAMPLES_PER_THREAD", 1000)
    results = []
    for threads in ("1", "3"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(fusekit.fuse(sources, quick(method)))

    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("method", ["mertens", "fmmef", "gff", "laplacian", "dwt"])
@pytest.mark.parametrize(("dtype", "step"), [(np.uint16, 1), (np.float32, 1 / 65535)])
def test_deep_sources_keep_their_precision(method, dtype, step):
    """Lifting copies of one picture by a sixth of an 8-bit level must lift the result as much."""
    texture = np.random.default_rng(0).integers(10_000, 50_000, (70, 90, 3))

    fused, lifted = (
        fusekit.fuse([((texture + lift) * step).astype(dtype)] * 2, method) for lift in (0, 43)
    )

    assert fused.dtype == dtype
    np.testing.assert_allclose(lifted / step - fused / step, 43, atol=1.01)


@pytest.mark.parametrize("method", [*EXPOSURE, "gff", "laplacian", "dwt"])
def test_sixteen_bit_copies_give_the_same_picture(method):
    sources = CASES["exposure_color_odd"]()[0]

    deep = fusekit.fuse([source * np.uint16(257) for source in sources], quick(method))

    # The guides of gff are rounded at the sources' depth, which changes some of its choices.
    least = 40 if method == "gff" else 55
    assert psnr(deep / 257, fusekit.fuse(sources, quick(method))) >= least
