"""``--batch`` finds the stacks of a card or a tree, names what it leaves out, and resumes."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data

import fusekit
from fusekit import simulate
from fusekit.errors import InputError
from fusekit.image.reading import read_image

CARD = Path(__file__).parents[1] / "stacks" / "card"
SCENES = [data.coffee()[:240, :320], data.astronaut()[:240, :320], data.chelsea()[:240, :320]]


@pytest.fixture
def batch(cli, tmp_path):
    def run(folder, *words):
        return cli("fuse", "--batch", folder, "-o", tmp_path / "results", *words)

    return run


def results(tmp_path):
    return sorted(file.name for file in (tmp_path / "results").iterdir())


def bracket_of(scene, stops=(-2, 0, 2)):
    return list(simulate.bracket(scene, list(stops), noise=0))


def test_a_card_is_no_one_stack(refusal):
    message = refusal(CARD)

    assert "IMG_0003.JPG and " in message
    assert "--batch" in message
    with pytest.raises(InputError, match="show different things"):
        fusekit.fuse(CARD)


def test_unrelated_pictures_are_fused_on_request(save_stack):
    folder = save_stack(SCENES[:2])

    image = fusekit.fuse(folder, "mean", one_stack=True, align=False, deghost=False)

    assert np.abs(image - np.mean(SCENES[:2], axis=0)).max() <= 0.5


def test_a_card_gives_what_each_of_its_brackets_gives_alone(batch, fused, tmp_path):
    result = batch(CARD)

    assert result.exit_code == 0, result.output
    assert results(tmp_path) == ["IMG_0001.tif", "IMG_0004.tif", "IMG_0007.tif"]
    assert "IMG_0004.JPG to IMG_0006.JPG, 3 files" in result.stderr
    alone = fused(*sorted(CARD.iterdir())[3:6])
    assert np.array_equal(read_image(tmp_path / "results" / "IMG_0004.tif"), alone)


def test_files_without_exif_are_grouped_by_what_they_show(batch, save_stack, tmp_path):
    frames = [*bracket_of(SCENES[0]), SCENES[2], *bracket_of(SCENES[1], (-2, -1, 1, 2))]

    result = batch(save_stack(frames))

    assert results(tmp_path) == ["frame1.tif", "frame5.tif"]
    assert "frame4.png, which belongs to no stack" in result.stderr


def test_a_bracket_taken_twice_is_two_stacks(batch, save_stack, tmp_path):
    batch(save_stack(bracket_of(SCENES[0]) * 2))

    assert results(tmp_path) == ["frame1.tif", "frame4.tif"]


def test_every_states_the_size_of_a_stack(batch, save_stack, tmp_path):
    folder = save_stack(bracket_of(SCENES[0], (-3, -1, 1, 3)))

    assert "no multiple of 3" in batch(folder, "--every", "3").stderr
    assert batch(folder, "--every", "2").exit_code == 0
    assert results(tmp_path) == ["frame1.tif", "frame3.tif"]


def test_a_wrong_every_makes_no_collage(batch, save_stack, tmp_path):
    result = batch(save_stack([*bracket_of(SCENES[0]), *bracket_of(SCENES[1])]), "--every", "2")

    assert result.exit_code != 0
    assert results(tmp_path) == ["frame1.tif", "frame5.tif"]


def test_stacks_are_found_at_any_depth_and_no_picture_is_passed_over(batch, inputs, tmp_path):
    shoot = tmp_path / "shoot"
    shutil.copytree(inputs / "clean", shoot / "monday" / "church")
    shutil.copytree(CARD, shoot / "DCIM")
    Image.fromarray(SCENES[0]).save(shoot / "cover.jpg")
    (shoot / "logo.svg").write_text("<svg/>")

    result = batch(shoot, "--format", "png")

    assert result.exit_code == 0, result.output
    assert results(tmp_path) == [*(f"DCIM-IMG_000{n}.png" for n in (1, 4, 7)), "monday-church.png"]
    assert "cover.jpg" in result.stderr
    assert "logo.svg" in result.stderr


@pytest.mark.parametrize("suffix", ["tif", "png", "jpg"])
def test_a_repeated_batch_makes_only_what_is_missing(batch, tmp_path, suffix):
    batch(CARD, "--format", suffix)
    kept, lost, _ = sorted((tmp_path / "results").iterdir())
    inode, picture = kept.stat().st_ino, lost.read_bytes()
    lost.unlink()

    result = batch(CARD, "--format", suffix)

    assert result.exit_code == 0, result.output
    assert result.stderr.count("Keeping") == 2
    assert kept.stat().st_ino == inode
    assert lost.read_bytes() == picture


@pytest.mark.parametrize("words", [["--method", "mean"], ["--no-align"], ["--depth", "16"], []])
def test_a_result_of_other_settings_or_sources_is_not_kept(batch, save_stack, tmp_path, words):
    folder = save_stack(bracket_of(SCENES[0]))
    batch(folder)
    before = (tmp_path / "results" / "frame1.tif").read_bytes()
    if not words:
        Image.fromarray(bracket_of(SCENES[0], [3])[0]).save(folder / "frame3.png")

    result = batch(folder, *words)

    assert result.exit_code != 0
    assert "--overwrite" in result.stderr
    assert (tmp_path / "results" / "frame1.tif").read_bytes() == before
