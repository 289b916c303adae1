"""Names propose a folder's scenes, and the pixels decide."""

import logging
import os
import random

import numpy as np
import pytest
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import IFDRational

import fusekit
from fusekit.image.io import decoding
from fusekit_datasets import views
from fusekit_datasets.folder import FolderDataset

from .folder_views import described, lay_out, source, view, write

LAYOUTS = {
    "image1/1.png image2/1.png; image1/2.png image2/2.png": "1 2",
    "input1/1.png input2/01.PNG; input1/2.png input2/02.jpg": "1 2",
    "UE/x.png OE/x.png; UE/y.png OE/y.png": "x y",
    "ir/1.png VI/1.png": "1",
    "A/lytro-01-A.jpg B/lytro-01-B.jpg; A/lytro-02-A.jpg B/lytro-02-B.jpg": "lytro-01 lytro-02",
    "dunkel/d7.png hell/h007.png; dunkel/d8.png hell/h008.png": "7 8",
    "infrared/a/1.png visible/a/1.png; infrared/b/1.png visible/b/1.png": "a-1 b-1",
    "s/ir/1.png s/vi/1.png; t/ir/1.png t/vi/1.png": "s-1 t-1",
    "A/1.png A/2.png; B/1.png B/2.png": "A B",
    "hall1.png hall2.png; yard1.png yard2.png yard3.png": "hall yard",
    "hallA.png hallB.png; yardA.png yardB.png": "hall yard",
    "A_hall.png B_hall.png; A_yard.png B_yard.png": "hall yard",
    "A_1.png A_2.png; B_1.png B_2.png": "A B",
    "under_hall.png over_hall.png; under_yard.png over_yard.png": "hall yard",
    "underhall.png overhall.png; underyard.png overyard.png": "hall yard",
    "大厅亮.png 大厅暗.png; 院子亮.png 院子暗.png": "大厅 院子",
    "залсветлый.png залтемный.png; дворсветлый.png двортемный.png": "зал двор",
    "a_ir_1.png a_vis_1.png; b_ir_7.png b_vis_7.png": "a_1 b_7",
    "x_-2.png x_0.png x_+2.png; y_-2.png y_0.png y_+2.png": "x y",
    "011.png 012.png; 021.png 022.png; 031.png 032.png": "01 02 03",
    "1/a.png 1/b.png | GT/001.png; 2/a.png 2/b.png | GT/002.png": "1 2",
    "A/1.png B/1.png | GT/gt_1.png; A/2.png B/2.png | GT/gt_2.png": "1 2",
    "s_A.png s_B.png | GT_s.png; t_A.png t_B.png | GT_t.png": "s t",
    "1/1.png 1/2.png 1/3.png; 2/1.png 2/2.png; 3/1.png 3/2.png": "1 2 3",
    "A1.png B1.png | GT1.png; A2.png B2.png | GT2.png": "1 2",
}


@pytest.mark.parametrize("task", ["exposure", "focus"])
@pytest.mark.parametrize(("listing", "names"), LAYOUTS.items())
def test_a_layout_is_read_as_it_was_meant(listing, names, task, tmp_path):
    found = described(FolderDataset(lay_out(tmp_path, listing, task)))

    assert found == dict(zip(names.split(), listing.split("; "), strict=True))


def test_infrared_pairs_are_found_by_their_edges(tmp_path):
    listing = "Licht/1.png Wärme/1.png; Licht/2.png Wärme/2.png"

    found = described(FolderDataset(lay_out(tmp_path, listing, "infrared")))

    assert list(found.values()) == listing.split("; ")


@pytest.mark.parametrize(
    ("task", "sources", "third"),
    [
        ("exposure", "{}_A.png {}_B.png", "{}_F.png"),
        ("exposure", "{}/1.png {}/2.png", "{}/fused.png"),
        ("exposure", "image1/{}.png image2/{}.png", "融合/{}.png"),
        ("exposure", "dunkel/{}.png hell/{}.png", "fused/{}.png"),
        ("exposure", "{}/1.png {}/2.png", "真值/{}.png"),
        ("exposure", "{}_A.png {}_B.png", "真值/{}.png"),
        ("exposure", "A/{}.png B/{}.png", "res/m1/{}.png res/m2/{}.png"),
        ("focus", "fern/{}.png nah/{}.png", "Wahrheit/{}.png"),
    ],
)
def test_a_result_beside_the_sources_is_left_out(task, sources, third, tmp_path, caplog):
    scenes = {name: sources.replace("{}", name) for name in "st"}
    listing = ";".join(f"{files} | {third.replace('{}', name)}" for name, files in scenes.items())

    assert described(FolderDataset(lay_out(tmp_path, listing, task))) == scenes
    assert "Not taken for scenes" in caplog.text


def test_three_sources_under_any_words_must_prove_it(tmp_path):
    listing = "hinten/1.png mitte/1.png vorn/1.png; hinten/2.png mitte/2.png vorn/2.png"

    found = described(FolderDataset(lay_out(tmp_path / "focus", listing, "focus")))
    assert list(found.values()) == listing.split("; ")
    with pytest.raises(fusekit.InputError, match=r"may be a truth.*--source GLOB"):
        FolderDataset(lay_out(tmp_path / "exposure", listing)).scenes()


def test_mean_is_a_middle_exposure_unless_it_is_the_mean(tmp_path):
    lay_out(tmp_path, "s_under.png s_mean.png s_over.png")
    assert [len(scene.sources) for scene in FolderDataset(tmp_path).scenes()] == [3]

    write(tmp_path / "s_mean.png", (source(view(0), 0) + source(view(0), 1)) / 2)
    with pytest.raises(fusekit.InputError, match="the mean of the others"):
        FolderDataset(tmp_path).scenes()


def test_lone_pictures_are_no_scenes(tmp_path):
    with pytest.raises(fusekit.InputError, match=r"holds no scene.*--source GLOB"):
        FolderDataset(lay_out(tmp_path, "x/1.png; y/1.png")).scenes()


def test_a_file_of_several_pages_is_a_scene(tmp_path):
    for name in "xy":
        first, second = (Image.fromarray(np.uint8(255 * source(view(0), i))) for i in (0, 1))
        (tmp_path / name).mkdir()
        first.save(tmp_path / name / "z.tif", save_all=True, append_images=[second])

    assert described(FolderDataset(tmp_path)) == {"x": "x/z.tif", "y": "y/z.tif"}


def test_exposure_times_prove_three_sources(tmp_path):
    for index, name in enumerate(["dunkel", "mittel", "hell"]):
        exif = Image.Exif()
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.ExposureTime: IFDRational(2**index, 64)}
        pixels = np.uint8(255 * source(view(0), index, 3))
        Image.fromarray(pixels).save(tmp_path / f"{name}.jpg", exif=exif)

    assert [len(scene.sources) for scene in FolderDataset(tmp_path).scenes()] == [3]


@pytest.mark.parametrize(
    "listing",
    [
        "cat.png; dog.png",
        "IMG_1.png IMG_2.png; IMG_3.png IMG_4.png IMG_5.png",
        "source_1/1.png; source_2/1.png",
        "a_1.png a_2.png; b_1.png b_2.png; c_1.png c_2.png; d_x.png; d_y.png",
        "hall/1.png hall/2.png; yard/1.png yard/2.png; misc/1.png; misc/2.png",
    ],
)
def test_unrelated_pictures_are_never_one_scene(listing, tmp_path):
    with pytest.raises(fusekit.InputError, match=r"one view.*--source GLOB"):
        FolderDataset(lay_out(tmp_path, listing)).scenes()


@pytest.mark.parametrize(
    ("task", "first", "second", "step"),
    [
        ("infrared", "ir/{}.png", "vi/{}.png", 0),
        ("focus", "{}_A.png", "{}_B.png", 0),
        ("exposure", "dunkel/{}.png", "hell/{}.png", 0),
        ("focus", "fern/{}.png", "nah/{}.png", 25),
    ],
)
def test_the_frames_of_a_video_are_scenes(task, first, second, step, tmp_path):
    scenes = [f"{first} {second}".format(number, number) for number in range(4)]
    lay_out(tmp_path, ";".join(scenes), task, picture=lambda number: view(0, step * number))

    assert list(described(FolderDataset(tmp_path)).values()) == scenes


def test_a_hand_held_stack_is_one_scene(tmp_path):
    for index in range(3):
        write(tmp_path / f"{index}.png", source(view(0, 12 * index), index, 3))

    assert [len(scene.sources) for scene in FolderDataset(tmp_path).scenes()] == [3]


def test_readings_that_agree_on_most_scenes_are_judged_on_the_rest(tmp_path):
    names = [*"abcdefghijklm", "n_1", "n_2", *"opq"]
    lay_out(tmp_path, ";".join(f"暗_{name}.png 亮_{name}.png" for name in names))

    assert list(described(FolderDataset(tmp_path))) == names


def test_two_readings_that_both_hold_are_refused(tmp_path):
    listing = "p/1.png q/1.png; p/2.png q/2.png"
    lay_out(tmp_path, listing, "focus", picture=lambda number: view(0, number))

    with pytest.raises(fusekit.InputError, match=r"p/1.png \+ q/1.png, or p/1.png \+ p/2.png"):
        FolderDataset(tmp_path).scenes()


def test_the_reading_is_said_in_one_line(tmp_path, caplog):
    lay_out(tmp_path, "x/1.png y/1.png | GT/1.png; x/2.png y/2.png")

    with caplog.at_level(logging.INFO, "fusekit"):
        FolderDataset(tmp_path).scenes()

    assert caplog.messages == [
        "Read 2 scene(s) as a folder for each source: 1 is x/1.png + y/1.png, "
        "with the truth GT/1.png."
    ]


def test_links_do_not_multiply_scenes(tmp_path):
    root = lay_out(tmp_path / "set", "hall/1.png hall/2.png; yard/1.png yard/2.png")
    lay_out(tmp_path, "far/1.png far/2.png", picture=lambda _: view(2))
    links = {
        "a": "hall",
        "hall/up": "..",
        "out": "..",
        "self": "self",
        "x": "../far",
        "y": "../far",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)

    assert list(described(FolderDataset(root))) == ["hall", "x", "yard"]


@pytest.mark.parametrize("name", ["café/a_A.png", "a/café_A.png"])
def test_a_latin_1_name_is_a_clear_error(name, tmp_path, cli):
    name = os.fsdecode(name.encode("latin-1"))
    try:
        lay_out(tmp_path / "set", f"{name} {name.replace('_A', '_B')}")
    except OSError:
        pytest.skip("this file system takes only Unicode names")

    result = cli("run", "--method", "mean", "--dataset", tmp_path / "set", "--out", tmp_path / "o")

    assert result.exit_code != 0
    assert "is not valid Unicode. Rename it" in result.output


def test_a_damaged_file_fails_only_its_scene(tmp_path):
    lay_out(tmp_path, "x/1.png y/1.png; x/2.jpg y/2.jpg; x/3.png y/3.png")
    for file in (tmp_path / "x/1.png", tmp_path / "y/2.jpg"):
        file.write_bytes(file.read_bytes()[:300])

    results = fusekit.run("mean", tmp_path, metrics=["sd"], task="exposure")

    assert (list(results.scenes), len(results.failures)) == (["1", "2", "3"], 2)


def test_a_huge_file_is_not_decoded(tmp_path, monkeypatch):
    for name in ("1.png", "2.png"):
        Image.new("1", (9000, 9000)).save(tmp_path / name)
    monkeypatch.setattr(decoding, "_decode", lambda *_: pytest.fail("decoded"))

    assert len(FolderDataset(tmp_path).scenes()) == 1


def test_only_a_sample_of_a_large_set_is_opened(tmp_path, monkeypatch):
    pictures = [write(tmp_path / f"{number}.png", view(number)) for number in range(19)]
    (folder := tmp_path / "set").mkdir()
    for number in range(500):
        for mark in ("A", "B", "GT"):
            (folder / f"{number}_{mark}.png").hardlink_to(pictures[number % 19])
    opened, read = [], views.read_thumbnail
    monkeypatch.setattr(views, "read_thumbnail", lambda file: opened.append(file) or read(file))

    scenes = FolderDataset(folder).scenes(limit=2)

    assert [scene.truth.name for scene in scenes] == ["0_GT.png", "1_GT.png"]
    assert 0 < len(opened) < 50


SCRIPTS = [
    "abcdefghijklmnopqrstuvwxyz",
    "абвгдежзиклмнопрстуф",
    "山川日月明暗远近左右",
    "ابتثجحخدذرزس",
    "कखगचजतदनािी",
]
SHAPES = [
    "{mark}/{scene}",
    "{mark}/{scene}{gap}{mark}",
    "{mark}/{mark}{gap}{scene}",
    "{scene}/{mark}",
    "{scene}/{scene}{gap}{mark}",
    "{scene}{gap}{mark}",
    "{mark}{gap}{scene}",
    "{word}{gap}{mark}{gap}{scene}",
]


def random_layout(seed):
    """Return the names of each scene's sources and of any result, and the task."""
    rng = random.Random(seed)
    script, shape = rng.choice(SCRIPTS), rng.choice(SHAPES)

    def words(count):
        found = {"".join(rng.choices(script, k=rng.randint(2, 6))) for _ in range(count)}
        return rng.sample(sorted(found), count) if len(found) == count else words(count)

    gap, count = rng.choice(["_", "-", " ", ".", "", "__", " - "]), rng.choice([2, 2, 2, 3, 4])
    task = rng.choice(["exposure", "focus"] + ["infrared"] * (count == 2))
    word, stem, third, *fresh = words(12)
    series = [f"{stem}{index + 1}" for index in range(count)]
    marks = rng.choice([fresh[:count], "ABCD"[:count], "abcd"[:count], "1234"[:count], series])
    numbers = rng.sample(range(1, 120), rng.randint(1, 5))
    prefix, is_numbered = rng.choice(["", word]), rng.random() < 0.6
    pad = rng.randint(1, 4)
    pads = [rng.randint(1, 4) if shape.startswith("{mark}/") else pad for _ in range(count + 1)]
    if not gap and marks[0][-1].isdecimal():  # Numbers that run together have no one reading.
        is_numbered = False
    has_third = rng.random() < 0.15

    def name(index, number, mark, pad):
        scene = f"{prefix}{number:0{pad}}" if is_numbered else fresh[4 + index]
        path = shape.format(scene=scene, mark=mark, gap=gap, word=word)
        return path + rng.choice([".png", ".PNG", ".bmp", ".jpg"])

    scenes = [
        [name(index, number, *each) for each in zip([*marks, third], pads, strict=True)]
        for index, number in enumerate(numbers)
    ]
    return [(files[:-1], files[-1:] * has_third) for files in scenes], task


def outcome(seed, folder):
    scenes, task = random_layout(seed)
    expected = set()
    for number, (sources, results) in enumerate(scenes):
        picture, files = view(seed + number), [folder / each for each in sources]
        for index, file in enumerate(files):
            write(file, source(picture, index, len(files), task))
        for name in results:
            write(folder / name, picture)
        expected.add(frozenset(files))
    try:
        found = {frozenset(scene.sources) for scene in FolderDataset(folder).scenes()}
    except fusekit.InputError as error:
        return "refused" if "--source GLOB" in str(error) else "misread"
    return "read" if found == expected else "misread"


def test_no_generated_layout_is_misread_and_few_are_refused(tmp_path):
    outcomes = {seed: outcome(seed, tmp_path / f"set{seed}") for seed in range(200)}

    assert [seed for seed, each in outcomes.items() if each == "misread"] == []
    assert list(outcomes.values()).count("refused") < 20
