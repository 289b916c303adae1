"""The public infrared-visible sets, as they lie in a user's folders."""

import numpy as np
import pytest

import fusekit
from fusekit_datasets.folder import FolderDataset

from .folder_views import described, lay_out, view, write

PAIRS = {
    "MSRS": "test/ir/4N.png test/vi/4N.png; test/ir/8D.png test/vi/8D.png; "
    "train/ir/1D.png train/vi/1D.png; train/ir/2N.png train/vi/2N.png",
    "M3FD": "M3FD_Fusion/Ir/0.png M3FD_Fusion/Vis/0.png; "
    "M3FD_Fusion/Ir/1.png M3FD_Fusion/Vis/1.png",
    "LLVIP": "infrared/test/19.jpg visible/test/19.jpg; infrared/train/01.jpg visible/train/01.jpg",
    "TNO": "IR1.png VIS1.png; IR2.png VIS2.png",
    "TNO's archive": "a/lake/IR_lake_g.bmp a/lake/VIS_lake_r.bmp; b/jeep/LWIR.tif b/jeep/Vis.tif",
}


def found(folder):
    return list(described(FolderDataset(folder)).values())


@pytest.mark.parametrize("name", PAIRS)
def test_a_layout_gives_its_pairs_and_the_task(name, tmp_path):
    lay_out(tmp_path, PAIRS[name], "infrared")

    results = fusekit.run("mean", tmp_path, metrics=["sd"], workers=0)

    assert found(tmp_path) == PAIRS[name].split("; ")
    assert results.facts["task"] == "infrared"


@pytest.mark.parametrize("labels", ["Segmentation_labels", "Label", "masks", "Fusion"])
def test_labels_are_neither_sources_nor_references(labels, tmp_path, caplog):
    lay_out(tmp_path, "ir/1.png vi/1.png; ir/2.png vi/2.png", "infrared")
    for number in (1, 2):
        write(tmp_path / labels / f"{number}.png", 1.0 * (view(number - 1) > 0.5))

    scenes = FolderDataset(tmp_path).scenes()

    assert [(len(s.sources), s.truth, s.focus_map) for s in scenes] == [(2, None, None)] * 2
    assert caplog.messages[-1].endswith(f"/{labels}.")


def test_roadscenes_uncropped_and_larger_pictures_are_left_out(tmp_path):
    listing = (
        "cropinfrared/F_1.jpg crop_LR_visible/F_1.jpg; cropinfrared/F_2.jpg crop_LR_visible/F_2.jpg"
    )
    lay_out(tmp_path, listing, "infrared")
    for number in (1, 2):
        write(tmp_path / f"infrared/F_{number}.png", np.pad(view(number - 1), 9))
        write(
            tmp_path / f"crop_HR_visible/F_{number}.jpg", np.kron(view(number - 1), np.ones((2, 2)))
        )

    assert found(tmp_path) == listing.split("; ")


def test_two_visible_folders_of_the_right_size_are_refused(tmp_path):
    lay_out(tmp_path, "ir/1.png vi/1.png vi_new/1.png; ir/2.png vi/2.png vi_new/2.png", "infrared")

    with pytest.raises(fusekit.InputError, match="--source GLOB"):
        found(tmp_path)


@pytest.mark.parametrize(
    "names", ["ir/{}.png vi/{}.png", "{}_ir.png {}_vi.png", "{}/ir.png {}/vi.png"]
)
def test_named_pairs_with_no_edges_in_common_are_read_with_a_warning(names, tmp_path, caplog):
    pairs = [names.format(scene, scene) for scene in "ab"]
    for number, file in enumerate(" ".join(pairs).split()):
        write(tmp_path / file, view(number))

    assert found(tmp_path) == pairs
    assert "Check the sources of a, b" in caplog.text


def test_scenes_that_do_not_name_their_infrared_are_refused_among_those_that_do(tmp_path):
    lay_out(tmp_path, "a/IR.png a/VIS.png; b/IR.png b/VIS.png; c/2_fk.png c/1_fk.png", "infrared")

    with pytest.raises(fusekit.InputError, match=r"only some name their infrared.*c/1_fk"):
        found(tmp_path)
