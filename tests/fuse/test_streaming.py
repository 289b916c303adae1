import threading
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
import tifffile
from scipy import ndimage
from skimage import data

import fusekit
from fusekit.cli import fuse as command
from fusekit.fuser import StreamingFuser
from fusekit.fusion import apply, loading, memory
from fusekit.image import frames
from fusekit.image.io import decoding
from fusekit.image.io.pages import Raster


@dataclass(frozen=True, kw_only=True)
class RunningMean(StreamingFuser):
    name = "running_mean"

    def fuse_frames(self, frames):
        assert (frames[-1].dtype, frames[-1].flags.writeable) == (np.float32, False)
        return sum(frames) / len(frames)


def exposures(count, photo=None):
    photo = data.coffee()[:203, :301] if photo is None else photo
    return [(photo * gain).clip(0, 255).astype(np.uint8) for gain in np.linspace(0.4, 2, count)]


@pytest.fixture
def no_decoding(monkeypatch):
    monkeypatch.setattr(decoding, "_decode", lambda *_: pytest.fail("A frame was decoded."))


def test_a_third_party_method_streams_files_and_takes_arrays(save_stack):
    stack = exposures(5)

    for sources in (stack, save_stack(stack)):
        assert np.abs(fusekit.fuse(sources, RunningMean) - np.mean(stack, axis=0)).max() <= 0.5


@pytest.mark.parametrize("method", ["refine", "fmmef", "mertens", "gfdf", "layered"])
@pytest.mark.parametrize("photo", [data.coffee()[:203, :301], data.camera()[:41, :300]], ids=len)
def test_streamed_files_fuse_as_arrays_do(save_stack, method, photo):
    stack = exposures(6, photo)

    difference = fusekit.fuse(save_stack(stack), method) - fusekit.fuse(stack, method).astype(int)

    assert np.abs(difference).max() <= 1  # Sums in another order may round the other way.
    assert np.mean(difference != 0) < 1e-3


@pytest.mark.parametrize(
    ("method", "options"),
    [("fmmef", {}), ("mertens", {}), ("gfdf", {"align": True}), ("layered", {})],
)
def test_memory_does_not_grow_with_the_number_of_frames(save_stack, monkeypatch, method, options):
    monkeypatch.setattr(frames, "_CACHE_BYTES", 0)  # Small frames stand in for large ones.
    monkeypatch.setattr(loading, "_THUMBNAIL_BYTES", 3 * exposures(1)[0].nbytes)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr("fusekit.filters.tiles.keep_freed_memory", lambda: None)
    peaks, few, many = [], save_stack(exposures(10), "bmp"), save_stack(exposures(30), "bmp")
    for folder in (few, few, many):  # The first loads the kernels.
        tracemalloc.start()
        fusekit.fuse(folder, method, **options)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()

    assert peaks[2] - peaks[1] < 6 * exposures(1)[0].nbytes


@pytest.mark.parametrize("method", ["refine", "fmmef", "mertens"])
def test_a_large_stack_of_arrays_is_not_copied(monkeypatch, method):
    stack = exposures(30)
    at_once = fusekit.fuse(stack, method)
    monkeypatch.setattr(apply, "_MOST_COPIED_BYTES", 0)
    monkeypatch.setattr(apply, "_fuse_at_once", lambda *_: pytest.fail("It was copied."))

    assert np.abs(fusekit.fuse(stack, method) - at_once.astype(int)).max() <= 1


def test_two_hundred_slices_give_a_sharp_image(tmp_path, fused):
    sharp = data.camera()[100:132, :400]
    blurs = np.array([ndimage.gaussian_filter(sharp, sigma) for sigma in np.linspace(0, 4, 41)])
    rows, columns = np.indices(sharp.shape)
    slices = [blurs[np.minimum(abs(columns // 2 - z), 40), rows, columns] for z in range(200)]
    tifffile.imwrite(tmp_path / "sweep.tif", np.array(slices))

    assert np.abs(fused(tmp_path / "sweep.tif") - sharp.astype(int)).mean() < 0.5


def test_small_objects_at_their_own_depths_all_come_out_sharp():
    patch, places = data.camera()[150:170, 230:250], range(30, 400, 50)
    scenes = np.full((9, 400, 400), 20, np.uint8)  # Eight slices, and the truth.
    for depth, place in enumerate(places):
        scenes[:, place : place + 20, place : place + 20] = patch
        for z in range(8):
            around = scenes[z, place - 15 : place + 35, place - 15 : place + 35]
            around[...] = ndimage.gaussian_filter(around, abs(z - depth) * 0.7)

    error = np.abs(fusekit.fuse(list(scenes[:8])) - scenes[8].astype(int))

    assert max(error[p : p + 20, p : p + 20].mean() for p in places) < 2


def test_the_next_frames_are_decoded_before_they_are_asked_for():
    started = [threading.Event() for _ in range(9)]

    def load(index):
        started[index].set()
        return Raster(np.full((1, 1, 1), index))

    rasters = frames.ReadAhead(load, len(started), raster_bytes=1 << 30)

    assert rasters[0].pixels == 0
    assert started[1].wait(10)
    rasters.close()
    assert not started[3].is_set()


def test_long_work_shows_progress(cli, inputs, tmp_path, monkeypatch):
    monkeypatch.setattr(command, "_SECONDS_BETWEEN_LINES", -1)

    said = cli("fuse", inputs / "clean", "-o", tmp_path / "out.tif").stderr

    assert "Fusing frame 2 of 3" in said


def save_hollow(path, width, height):
    """Write a TIFF file whose pixels are a hole, which takes no room on the disk."""
    tifffile.imwrite(path, shape=(height, width), dtype=np.uint8)
    return path


@pytest.mark.usefixtures("no_decoding")
def test_a_huge_frame_is_refused_from_its_header(tmp_path, refusal):
    path = save_hollow(tmp_path / "huge.tif", 30_000, 20_000)

    assert "huge.tif is 30000x20000, over the limit of 500 megapixels" in refusal(path, path)


@pytest.mark.usefixtures("no_decoding")
def test_too_many_frames_are_refused_from_their_headers(tmp_path, refusal):
    tifffile.imwrite(tmp_path / "deep.tif", np.zeros((5001, 2, 2), np.uint8))

    assert "5001 frames, over the limit of 5000" in refusal(tmp_path / "deep.tif")


@pytest.mark.usefixtures("no_decoding")
@pytest.mark.parametrize(
    ("side", "method", "advice"),
    [(20_000, "mertens", "smaller frames"), (6_000, "mean", "mean holds all the frames")],
)
def test_a_job_that_cannot_fit_is_refused(tmp_path, refusal, monkeypatch, side, method, advice):
    monkeypatch.setattr(memory, "free_memory", lambda: 2e9)
    path = save_hollow(tmp_path / "large.tif", side, side)

    message = refusal(*[path] * 40, "--method", method)

    assert "but 2.0 GB is free" in message
    assert advice in message
