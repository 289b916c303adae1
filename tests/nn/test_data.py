"""`fusekit.load_dataset` and `Stacks`."""

import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data
from torch.utils.data import DataLoader

import fusekit
from fusekit import InputError, Scene
from fusekit.nn.data import Stacks

PHOTO = data.astronaut()[:96:, 150:278]
ROWS, COLUMNS = np.indices((40, 50))
PLACES = np.uint8(np.dstack([ROWS, COLUMNS, 0 * ROWS]))  # Each pixel says where it lies.


def levels(tensor):
    return (tensor * 255).round().int().numpy()


def flat_bracket(*grays):
    return [Scene("flat", [np.full((8, 8), gray, np.uint8) for gray in grays])]


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture
def folder(tmp_path):
    """Two scenes as a folder for each source, with the truth of one."""
    for name, photo in {"a": PHOTO, "b": data.coffee()[100:196, 200:328]}.items():
        for column, image in {"under": photo // 3, "over": photo // 2 + 128, "gt": photo}.items():
            (tmp_path / column).mkdir(exist_ok=True)
            if (name, column) != ("b", "gt"):
                Image.fromarray(image).save(tmp_path / column / f"{name}.png")
    return tmp_path


def test_a_loaded_folder_is_a_list_of_scenes_whose_files_can_be_read(folder):
    scenes = fusekit.load_dataset(folder)

    assert [scene.name for scene in scenes] == ["a", "b"]
    assert np.array_equal(fusekit.read_image(scenes[0].truth), PHOTO)
    assert list(fusekit.run("mean", scenes, metrics=["sd"], task="exposure").scenes) == ["a", "b"]


def test_an_item_has_the_files_pixels_and_a_truth_only_where_there_is_one(folder):
    first, second = Stacks(folder, frames="extremes")

    expected = np.array([PHOTO // 3, PHOTO // 2 + 128]).transpose(0, 3, 1, 2)
    assert np.array_equal(levels(first["sources"]), expected)
    assert np.array_equal(levels(first["truth"]), PHOTO.transpose(2, 0, 1))
    assert list(second) == ["sources"]


def test_crops_and_flips_are_joint_and_reach_every_corner():
    stacks = Stacks([Scene("s", [PLACES, PLACES + 100], PLACES + 200)], crop=39, flip=True)
    corners = set()
    for _ in range(600):
        item = stacks[0]
        (first, second), truth = levels(item["sources"]), levels(item["truth"])
        assert np.array_equal(first + 100, second)
        assert np.array_equal(first + 200, truth)
        corners.add(tuple(first[:2, 0, 0].tolist()))

    assert corners >= {(0, 0), (0, 49), (39, 0), (39, 49)}


def test_luma_is_one_channel_and_gray_is_repeated_for_colour():
    red, gray = np.full((4, 4, 3), (255, 0, 0), np.uint8), np.full((4, 4), 13107, np.uint16)

    lumas = Stacks([Scene("s", [red, red])], color=False)[0]["sources"]
    colors = Stacks([Scene("s", [gray, gray])])[0]["sources"]

    torch.testing.assert_close(lumas, torch.full((2, 1, 4, 4), 0.299))
    torch.testing.assert_close(colors, torch.full((2, 3, 4, 4), 0.2))


def test_the_extremes_go_by_brightness_and_random_pairs_keep_the_stacks_order():
    def grays(stacks):
        return tuple(levels(stacks[0]["sources"])[:, 0, 0, 0].tolist())

    bracket = flat_bracket(90, 250, 10)

    assert grays(Stacks(bracket)) == (90, 250, 10)
    assert grays(Stacks(bracket, frames="extremes")) == (10, 250)
    pairs = Stacks(bracket, frames="random_pair")
    assert {grays(pairs) for _ in range(40)} == {(90, 250), (90, 10), (250, 10)}


def test_sources_with_roles_come_in_their_order(tmp_path):
    files = [tmp_path / "visible.png", tmp_path / "infrared.png"]
    for file, gray in zip(files, (20, 200), strict=True):
        Image.new("L", (4, 4), gray).save(file)

    (item,) = Stacks([Scene("s", files)], task="infrared", frames="extremes")

    assert levels(item["sources"])[:, 0, 0, 0].tolist() == [200, 20]


def test_twelve_bit_files_and_their_truth_share_one_white(tmp_path):
    for name, level in {"a": 819, "b": 4095, "truth": 1638}.items():
        Image.fromarray(np.full((4, 4), level, np.uint16)).save(tmp_path / f"{name}.png")
    scene = Scene("s", [tmp_path / "a.png", tmp_path / "b.png"], tmp_path / "truth.png")

    (item,) = Stacks([scene], white=4095)

    assert [*item["sources"][:, 0, 0, 0], item["truth"][0, 0, 0]] == pytest.approx([0.2, 1, 0.4])


def test_size_shrinks_the_shorter_side_and_never_enlarges():
    scenes = [Scene("s", [PLACES, PLACES], PLACES)]

    assert Stacks(scenes, size=20)[0]["truth"].shape == (3, 20, 25)
    assert Stacks(scenes, size=80)[0]["truth"].shape == (3, 40, 50)


def test_items_follow_torchs_seed_and_survive_the_way_to_a_worker():
    def epoch(stacks, seed):
        torch.manual_seed(seed)
        return next(iter(DataLoader(stacks, batch_size=2)))["sources"]

    stacks = Stacks([Scene(name, [PLACES, PLACES]) for name in "ab"], crop=8)

    assert torch.equal(epoch(stacks, 1), epoch(pickle.loads(pickle.dumps(stacks)), 1))
    assert not torch.equal(epoch(stacks, 1), epoch(stacks, 2))


@pytest.fixture
def photos(tmp_path):
    Image.fromarray(PHOTO).save(tmp_path / "a.png")
    Image.fromarray(data.grass()[:20, :30]).save(tmp_path / "small.png")
    return tmp_path


def test_a_simulated_bracket_lies_around_its_photograph(photos):
    item = Stacks(photos, simulate="exposure")[0]

    assert np.array_equal(levels(item["truth"]), PHOTO.transpose(2, 0, 1))
    assert item["sources"][0].mean() < item["truth"].mean() < item["sources"][1].mean()


def test_a_simulated_focus_pair_is_less_sharp_than_its_truth(photos):
    def sharpness(images):
        return images.diff().square().mean(dim=(-3, -2, -1))

    for item in Stacks(photos, simulate="focus", crop=64):
        assert item["sources"].shape == (2, 3, 64, 64)
        assert sharpness(item["sources"]).min() < 0.8 * sharpness(item["truth"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"crop": 9}, "flat is 8x8, which is too small"),
        ({"crop": 0}, "crop must be"),
        ({"crop": 8, "size": 4}, "does not fit"),
        ({"frames": "first"}, "one of: all, extremes, random_pair"),
        ({"simulate": "night"}, "one of: exposure, focus"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        Stacks(flat_bracket(1, 2), **options)[0]


@pytest.mark.usefixtures("mirror")
def test_mefb_by_its_name():
    assert Stacks("mefb", crop=64)[0]["sources"].shape == (2, 3, 64, 64)
