"""Methods are ranked, scored and timed on equal terms."""

import struct
import zlib
from itertools import permutations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import scipy
from skimage import data

import fusekit
from fusekit.filters import gray8
from fusekit.fusion import memory
from fusekit.harness import jobs
from fusekit.image.io import decoding
from fusekit.image.reading import images_in
from fusekit.simulate import bracket
from scenes import load, save

WATERLOO = "gbelouze/mva-imagerie-numerique/a033252d635926897f5cee75a6d2b45b4adb57ea"


def test_the_default_order_agrees_with_people_on_the_waterloo_scenes(mirror, tmp_path):
    folder = mirror / WATERLOO / "data/MEFDatabase"
    opinions = scipy.io.loadmat(folder / "MOS.mat")["MOS"]
    names = scipy.io.loadmat(folder / "imgName.mat", squeeze_me=True)["imgName"]
    agreements = []
    for row, sources in zip((3, 7, 11), sorted((folder / "source").iterdir()), strict=True):
        for index, file in enumerate(images_in(sources)):
            save(tmp_path / f"data{row}/scene/{index}.png", load(file))
        for name in names[row]:
            save(tmp_path / name / "scene.png", load(folder / "fused" / name))
        theirs = {name: tmp_path / name for name in names[row]}

        order = list(fusekit.run(dataset=tmp_path / f"data{row}", results=theirs).mean_ranks)

        places = [-order.index(name) for name in names[row]]
        agreements.append(scipy.stats.spearmanr(places, opinions[row]).statistic)
    assert np.mean(agreements) >= 0.85


def test_the_rank_follows_the_suites_choice_and_the_table_marks_it(brackets):
    suite = fusekit.Suite(name="s", summary="", metrics=("cc", "nmi", "sd"), ranked_by=("sd",))
    methods = {"plain": "mean", "stretched": lambda stack: (1.5 * stack.mean(axis=0)).clip(0, 1)}

    chosen = fusekit.run(methods, brackets, suite=suite)
    named = fusekit.run(methods, brackets, suite=suite, metrics=suite.metrics)

    assert chosen.mean_ranks == {"stretched": 1, "plain": 2}
    assert "sd* ↑" in repr(chosen)
    assert "cc ↑" in repr(chosen)
    assert list(named.mean_ranks) == ["plain", "stretched"]
    assert "*" not in repr(named)


def test_focus_is_ranked_by_the_truth_where_there_is_one(brackets):
    with_truth = fusekit.run(["mean", "gfdf"], "demo_focus", limit=1)
    without = fusekit.run(["mean", "gfdf"], brackets, task="focus", limit=1)

    assert with_truth.ranked_by == ["gt_psnr", "gt_ssim"]
    assert without.ranked_by == ["qcb", "nmi", "qsf"]


@pytest.mark.parametrize("channels", [1, 3])
def test_a_gray_copy_of_a_result_is_refused_and_ties_in_gray(channels, brackets, out, tmp_path):
    fusekit.run("mertens", brackets, metrics=["qabf"], out=out)
    for file in (out / "fused/mertens").iterdir():
        save(tmp_path / "gray" / file.name, np.dstack([gray8(load(file))] * channels).squeeze())
    settings = {"results": {"copy": tmp_path / "gray"}, "metrics": ["qabf"], "out": out}

    (failure,) = fusekit.run("mertens", brackets, **settings).failures
    in_gray = fusekit.run("mertens", brackets, color="gray", **settings)

    assert failure.startswith("copy failed on cup, pilot: The result is gray")
    assert "--color gray" in failure
    assert in_gray.summary["copy"] == in_gray.summary["mertens"]


def test_a_result_in_minus_1_to_1_fails_but_a_pyramids_undershoot_does_not():
    import cv2

    sources = bracket(data.coffee())

    def opencv(stack):
        return cv2.createMergeMertens().process([255 * frame for frame in stack])

    assert opencv(np.float32(sources) / 255).min() < -0.05
    assert fusekit.fuse(sources, opencv).any()
    with pytest.raises(fusekit.FusekitError, match=r"black must be 0"):
        fusekit.fuse(sources, lambda stack: 2 * stack.mean(axis=0) - 1)


@pytest.mark.parametrize("least_width", [1, 72])
def test_a_users_method_is_warmed_up_too(least_width, brackets, monkeypatch):
    clock = [0.0]

    def slow_at_first(stack):
        assert stack.shape[2] >= least_width
        clock[0] += 1 if clock[0] else 100
        return stack[0]

    monkeypatch.setattr(jobs, "time", SimpleNamespace(perf_counter=lambda: clock[0]))

    assert fusekit.run({"mine": slow_at_first}, brackets, limit=1).seconds("mine") == 1


def test_a_pair_method_gets_a_long_bracket_in_one_order(tmp_path):
    def mostly_second(stack):
        return 0.25 * stack[0] + 0.75 * stack[1]

    mostly_second.sources, mostly_second.tasks = "pair", ("exposure",)
    frames = bracket(data.camera()[100:164, 200:264], (-2, 0, 2))

    results = [fusekit.fuse(list(order), mostly_second) for order in permutations(frames)]
    files = [save(tmp_path / f"data/s/{n}.png", frames[index]) for n, index in enumerate((1, 2, 0))]
    run = fusekit.run({"m": mostly_second}, tmp_path / "data", metrics=["sd"], out=tmp_path / "run")

    results += [fusekit.fuse(files, mostly_second), load(run.picture("m", "s"))]
    assert all(np.array_equal(result, results[0]) for result in results)
    assert abs(results[0].mean() - frames[1].mean()) < 15  # The middle exposure comes last.


@pytest.mark.parametrize(
    "words",
    [
        ["run", "--method=mean", "--suite", "a", "--suite=b"],
        ["report", "run", "--label", "tab:a", "--label", "tab:b"],
        ["fuse", "a.png", "b.png", "-o", "x.png", "--out", "y.png"],
        ["train", "transmef", "--data=.", "--steps=1", "--steps=2"],
    ],
)
def test_an_option_that_takes_one_value_is_refused_twice(words, cli):
    result = cli(*words)

    assert result.exit_code == 2
    assert "is given 2 times, but takes one value" in result.stderr


def claim_size(path, side):
    """Rewrite a PNG file's header."""
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(("side", "cause"), [(20000, "Wrong size"), (30000, "over the limit")])
def test_a_huge_result_or_truth_is_refused_from_its_header(side, cause, brackets, cli, monkeypatch):
    huge = claim_size(save(brackets.parent / "theirs/cup.png", data.camera()), side)
    (brackets / "cup/truth.png").write_bytes(huge.read_bytes())
    decoded, decode = [], decoding._decode
    monkeypatch.setattr(decoding, "_decode", lambda *x: decoded.append(Path(x[0])) or decode(*x))

    alone = cli("score", huge, brackets / "cup/1.png", brackets / "cup/2.png")
    run = fusekit.run("mean", brackets, results={"t": huge.parent}, metrics=["gt_psnr"], limit=1)

    assert cause in alone.stderr
    assert [cause in failure for failure in run.failures] == [True, True]
    assert not {"cup.png", "truth.png"} & {path.name for path in decoded}


def test_what_would_not_fit_in_memory_is_refused_by_score_and_run(brackets, cli, monkeypatch):
    files = [brackets / "cup" / name for name in ("1.png", "1.png", "2.png")]
    monkeypatch.setattr(memory, "free_memory", lambda: 72 * 64 * 300)

    assert cli("score", *files, "--metric=sd").exit_code == 0
    assert "GB is free" in cli("score", *files, "--metric=qp").stderr
    assert "GB is free" in fusekit.run("csr", brackets, metrics=["sd"], limit=1).failures[0]
