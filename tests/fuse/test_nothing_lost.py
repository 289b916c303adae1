import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import fusekit
from fusekit.image.reading import read_image


@pytest.fixture
def folder(inputs, tmp_path):
    return shutil.copytree(inputs / "clean-jpeg", tmp_path / "stack")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_a_source_is_never_replaced(cli, folder, link):
    before, out = contents(folder), folder / "frame2.jpg"
    if link:
        link(out, out := folder.parent / "link.jpg")

    result = cli("fuse", folder, "-o", out, "--overwrite")

    assert result.exit_code != 0
    assert "one of the sources" in result.stderr
    assert contents(folder) == before


def test_another_file_is_replaced_only_with_overwrite(cli, folder, tmp_path):
    (out := tmp_path / "out.png").write_text("precious")

    assert "--overwrite" in cli("fuse", folder, "-o", out).stderr
    assert out.read_text() == "precious"
    assert cli("fuse", folder, "-o", out, "--overwrite").exit_code == 0
    assert read_image(out).shape == (96, 128, 3)


@pytest.mark.parametrize("suffix", ["tif", "png", "jpg"])
@pytest.mark.parametrize("by_wildcard", [False, True])
def test_an_earlier_result_is_not_a_frame(cli, fused, folder, suffix, by_wildcard):
    expected, out = fused(folder), folder / f"a-result.{suffix}"
    cli("fuse", folder, "-o", out)
    sources = sorted(folder.iterdir()) if by_wildcard else [folder]

    np.testing.assert_array_equal(fused(*sources), expected)
    assert "earlier result" in cli("fuse", folder, "-o", out, "--overwrite").stderr
    assert np.abs(read_image(out) - expected.astype(int)).mean() < 3


def test_a_result_that_is_named_as_a_source_is_never_replaced(cli, folder):
    frames, out = sorted(folder.iterdir()), folder / "result.png"
    cli("fuse", *frames, "-o", out)
    before = contents(folder)

    result = cli("fuse", out, *frames[:2], "-o", out, "--overwrite")

    assert "one of the sources" in result.stderr
    assert contents(folder) == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_permissions(cli, folder, tmp_path, monkeypatch, mode):
    (out := tmp_path / "out.tif").write_text("private")
    out.chmod(mode)
    drafts = []
    monkeypatch.setattr(os, "fsync", lambda file: drafts.append(os.fstat(file).st_mode & 0o777))

    assert cli("fuse", folder, "-o", out, "--overwrite").exit_code == 0
    assert (drafts, out.stat().st_mode & 0o777) == ([0o600], mode)


def test_a_result_too_wide_for_jpeg_is_refused_before_the_work(cli, save_stack, tmp_path):
    wide = save_stack([np.zeros((2, 65501), np.uint8)] * 2)

    said = cli("fuse", wide, "-o", tmp_path / "out.jpg").stderr

    assert "at most 65500 pixels" in said
    assert "Fusing" not in said


def test_results_can_be_fused_again_by_name(fused, fused_file, refusal, inputs, tmp_path):
    results = [fused_file(inputs / case) for case in ("clean", "clean-jpeg")]

    assert "name each file" in refusal(tmp_path)
    assert fused(*results).shape == (96, 128, 3)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_an_interrupted_write_leaves_the_old_file(cli, folder, tmp_path, monkeypatch, name):
    stop = getattr(signal, name, None)
    if not stop or signal.getsignal(stop) == signal.SIG_IGN:
        pytest.skip(f"{name} is absent or ignored, as in a background job")
    (results := tmp_path / "results").mkdir()
    (results / "out.tif").write_text("precious")
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(stop))

    assert cli("fuse", folder, "-o", results / "out.tif", "--overwrite").exit_code == 1
    assert contents(results) == {"out.tif": b"precious"}


FULL_DISK = """
import resource, sys
from pathlib import Path
import numpy as np
from fusekit import FusekitError
from fusekit.image.io.writing import write_image

image = np.random.default_rng(0).integers(0, 255, (200, 300, 3), np.uint8)
path, tags = Path(sys.argv[1]), {"FNumber": ("float", 8.0), "Make": ("string", "Example")}
write_image(path, image, tags=tags)
size = path.stat().st_size
path.unlink()
for room in (0, 100, size // 2, size - 300, size - 30, size - 1):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    try:
        write_image(path, image, tags=tags)
    except FusekitError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("suffix", ["tif", "png", "jpg"])
def test_a_full_disk_leaves_no_file(tmp_path, suffix):
    command = [sys.executable, "-c", FULL_DISK, tmp_path / f"out.{suffix}"]

    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert said.count("Cannot write") == 6
    assert contents(tmp_path) == {}


def test_a_batch_goes_on_past_a_bad_stack(cli, inputs, tmp_path):
    shoot, results = tmp_path / "shoot", tmp_path / "shoot" / "results"
    for case in ("clean", "empty-file", "unpadded-numbers"):
        shutil.copytree(inputs / case, shoot / case)
    shutil.copy(next((inputs / "multipage-tiff").iterdir()), shoot / "pages.tif")

    for again in ((), ("--overwrite",)):
        result = cli("fuse", "--batch", shoot, "-o", results, "--format", "png", *again)

        assert result.exit_code != 0
        assert "1 of 4 stacks failed: empty-file" in result.stderr
    assert sorted(contents(results)) == ["clean.png", "pages.png", "unpadded-numbers.png"]
    for case in ("clean", "unpadded-numbers"):
        written = np.array(Image.open(results / f"{case}.png"))
        np.testing.assert_array_equal(written, fusekit.fuse(inputs / case))


def test_a_batch_never_replaces_one_of_its_stacks(cli, inputs, tmp_path):
    shutil.copy(next((inputs / "multipage-tiff").iterdir()), tmp_path / "pages.tif")
    before = contents(tmp_path)

    result = cli("fuse", "--batch", tmp_path, "-o", tmp_path, "--overwrite")

    assert "one of the sources" in result.stderr
    assert contents(tmp_path) == before
