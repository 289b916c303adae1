import json

import numpy as np
import pytest

import fusekit
from fusekit.image.io.focus_maps import read_focus_map
from fusekit_datasets.folder import FolderDataset
from scenes import save

from .folder_views import source, view, write


def scenes_of(folder, listing):
    """Lay out views that ";" separates, and describe each scene as "sources | truth | map"."""
    for number, scene in enumerate(listing.split(";")):
        for index, name in enumerate(files := scene.split()):
            (path := folder / "set" / name).parent.mkdir(parents=True, exist_ok=True)
            if path.suffix in (".json", ".txt", ".sqlite"):
                path.write_text('{"shapes": []}')
            else:
                write(path, source(view(number), index, max(2, len(files))))

    def describe(scene):
        parts = [scene.sources, *([each] for each in (scene.truth, scene.focus_map) if each)]
        return " | ".join(" ".join(path.name for path in part) for part in parts)

    return {scene.name: describe(scene) for scene in FolderDataset(folder / "set").scenes()}


LAYOUTS = {
    "MEFB clone": (
        "input/Sky/sKY_a.png input/Sky/Sky_B.png input/Sky/under.png input/Sky/ev.txt; "
        "input/507/507_A.JPG input/507/507_B.jpg input/507/x_a.tif input/507/x_b.tif; "
        "output/fused_images/Sky_X.png output/fused_images/Sky_Y.png logo.png",
        {"507": "507_A.JPG 507_B.jpg", "Sky": "sKY_a.png Sky_B.png"},
    ),
    "scene folders": (
        "hall/z10.jpg hall/z2.jpg hall/._z2.jpg hall/gt.png; yard/dark.png yard/bright.png; x.png",
        {"hall": "z2.jpg z10.jpg | gt.png", "yard": "bright.png dark.png"},
    ),
    "one stack": ("IMG_01.jpg IMG_02.jpg IMG_03.jpg", {"set": "IMG_01.jpg IMG_02.jpg IMG_03.jpg"}),
    "TransMEF": ("A0.png B0.png; A10.png B10.png", {"0": "A0.png B0.png", "10": "A10.png B10.png"}),
    "flat": (
        "a_1_A.png a_1_B.png a_1_GT.png; b_A.png b_b.png",
        {"a_1": "a_1_A.png a_1_B.png | a_1_GT.png", "b": "b_A.png b_b.png"},
    ),
    "flat with a scene named as the folder": (
        "set_A.png set_B.png; b_A.png b_B.png; c_A.png c_B.png",
        {"b": "b_A.png b_B.png", "c": "c_A.png c_B.png", "set": "set_A.png set_B.png"},
    ),
    "one flat pair": ("cup_A.png cup_B.png", {"set": "cup_A.png cup_B.png"}),
    "roles": (
        "x_over.png x_under.png; y_over.png y_under.png",
        {"x": "x_under.png x_over.png", "y": "y_under.png y_over.png"},
    ),
    "numbered": (
        "x_1.png x_2.png; y_1.png y_2.png",
        {"x": "x_1.png x_2.png", "y": "y_1.png y_2.png"},
    ),
    "MFFW": (
        "MFFW/readme.txt MFFW/MFFW2_image/1/image1.tif MFFW/MFFW2_image/1/image2.tif "
        "MFFW/MFFW2_image/1/image1.json; MFFW/MFFW3_image/1/image1.png "
        "MFFW/MFFW3_image/1/image2.png",
        {
            "MFFW2_image-1": "image1.tif image2.tif | image1.json",
            "MFFW3_image-1": "image1.png image2.png",
        },
    ),
    "SICE": (
        "Dataset_Part1/Dataset_Part1/7/1.JPG Dataset_Part1/Dataset_Part1/7/2.JPG "
        "Dataset_Part1/Dataset_Part1/Label/7.PNG; "
        "Dataset_Part1/Dataset_Part1/8/1.JPG Dataset_Part1/Dataset_Part1/8/2.JPG "
        "Dataset_Part1/Dataset_Part1/Label/8.JPG",
        {"7": "1.JPG 2.JPG | 7.PNG", "8": "1.JPG 2.JPG | 8.JPG"},
    ),
    "Real-MFF": (
        "RealMFF/imageA/001_A.png RealMFF/imageB/001_B.png RealMFF/Fusion/001_F.png",
        {"001": "001_A.png 001_B.png | 001_F.png"},
    ),
    "MFI-WHU": (
        "source_1/1.jpg source_2/1.jpg full_clear/1.jpg; source_1/2.jpg source_2/2.jpg",
        {"1": "1.jpg 1.jpg | 1.jpg", "2": "2.jpg 2.jpg"},
    ),
    "Lytro": (
        "lytro-01-A.jpg lytro-01-B.jpg; lytro-02-A.jpg lytro-02-B.jpg; "
        "T/lytro-01-A.jpg T/lytro-01-B.jpg; T/lytro-02-A.jpg T/lytro-02-B.jpg",
        {
            f"{folder}lytro-0{n}": f"lytro-0{n}-A.jpg lytro-0{n}-B.jpg"
            for folder in ("", "T-")
            for n in (1, 2)
        },
    ),
    "Waterloo": (
        "source/House/A.png source/House/B.png source/House/C.png fused/H_Gu.png fused/H_Li.png",
        {"House": "A.png B.png C.png"},
    ),
    "scenes named like references": (
        "Mask/Mask_A.png Mask/Mask_B.png; label/1.png label/2.png; x/1.png x/2.png",
        {"Mask": "Mask_A.png Mask_B.png", "label": "1.png 2.png", "x": "1.png 2.png"},
    ),
    "beside a run": (
        "x/1.png x/2.png out/store.sqlite out/fused/mean/x.png out/fused/mean/y.png",
        {"x": "1.png 2.png"},
    ),
}


@pytest.mark.parametrize(("listing", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(listing, expected, tmp_path):
    assert scenes_of(tmp_path, listing) == expected


@pytest.mark.parametrize(
    ("listing", "message"),
    [
        ("a_A.png a_B.png; b_A.png", r"no partner. Found set/b_A\.png"),
        ("source_1/1.jpg source_2/1.jpg; source_1/2.jpg", r"Found source_1/2\.jpg"),
        ("A/1.png A/2.png B/1.png B/2.png", "too alike.*--source GLOB"),
        ("x/1.jpg x/1.tif x/2.jpg", "two formats"),
        ("notes.txt", "holds no scene"),
    ],
)
def test_an_unclear_folder_shows_what_was_found(listing, message, tmp_path):
    with pytest.raises(fusekit.InputError, match=message):
        scenes_of(tmp_path, listing)


def test_labelme_polygons_and_a_png_give_one_map(tmp_path):
    shape = {"label": "image2", "points": [[0, 0], [3, 0], [3, 5], [0, 5]], "shape_type": "polygon"}
    document = {"imageWidth": 10, "imageHeight": 6, "shapes": [shape]}
    (tmp_path / "map.json").write_text(json.dumps(document), "utf-8-sig")
    expected = np.tile(np.arange(10) <= 3, (6, 1))
    save(tmp_path / "map.png", np.where(expected, 0, 255).astype(np.uint8))

    for name in ("map.json", "map.png"):
        np.testing.assert_array_equal(read_focus_map(tmp_path / name, 2), expected)

    shape["label"] = "cup"
    (tmp_path / "map.json").write_text(json.dumps(document))
    with pytest.raises(fusekit.InputError, match="'cup' names no source"):
        read_focus_map(tmp_path / "map.json", 2)


def write_labelme(folder, **shape):
    shapes = [{"shape_type": "rectangle", **shape}]
    document = {"imageWidth": 10.0, "imageHeight": 6, "shapes": shapes}
    (folder / "map.json").write_text(json.dumps(document))
    return folder / "map.json"


def test_a_labelme_file_may_spell_its_numbers_in_any_way(tmp_path):
    path = write_labelme(tmp_path, label=2, points=[["0", "0"], [3.0, 5]])

    np.testing.assert_array_equal(read_focus_map(path, 2), np.tile(np.arange(10) <= 3, (6, 1)))


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ({"label": "A", "points": [[0, np.nan], [3, 5]]}, "not a finite number"),
        ({"label": "A", "points": [[0, None], [3, 5]]}, "not a finite number"),
        ({"label": None, "points": [[0, 0], [3, 5]]}, "names no source"),
        ({"label": "A"}, "lacks the entry 'points'"),
    ],
)
def test_a_damaged_labelme_file_is_refused(tmp_path, shape, message):
    with pytest.raises(fusekit.InputError, match=message):
        read_focus_map(write_labelme(tmp_path, **shape), 2)
