import pytest

from fusekit.image.reading import read_image
from fusekit.plugin_host.registry import installed
from fusekit_datasets.folder import FolderDataset

pytestmark = pytest.mark.usefixtures("mirror")


def scenes(name, limit=None):
    return {scene.name: scene for scene in installed().datasets[name].scenes(limit)}


@pytest.mark.parametrize(
    ("name", "count", "frames", "example"),
    [
        ("mefb", 100, 200, "hongkong_02"),
        ("waterloo", 3, 17, "House_Tom Mertens09"),
        ("mffw2", 13, 26, "13"),
        ("mffw3", 6, 22, "6"),
        ("lytro", 20, 40, "lytro_01"),
        ("lytro3", 4, 12, "triple-4"),
        ("mfifb", 105, 210, "temple"),
        ("mfi_whu", 120, 240, "120"),
    ],
)
def test_sizes_and_names_are_upstreams(name, count, frames, example):
    found = scenes(name)

    assert (len(found), sum(len(scene.sources) for scene in found.values())) == (count, frames)
    assert example in found


def test_the_dark_frame_of_mefb_comes_first_whatever_the_case_of_its_name():
    found = scenes("mefb")

    for name in ("Sky", "Lighthouse", "Farmhouse", "Night"):
        dark, bright = (read_image(path).mean() for path in found[name].sources)
        assert dark < bright


def test_references_are_attached():
    assert scenes("mfi_whu", 2)["2"].truth.match("full_clear/2.jpg")
    assert [name for name, scene in scenes("mffw2").items() if scene.focus_map] == ["6"]


@pytest.mark.parametrize("name", ["mefb", "mfifb", "mfi_whu"])
def test_a_clone_read_as_a_folder_has_the_same_scenes(name, mirror):
    origin = installed().datasets[name].origin

    def listing(found):
        return [(s.name, [path.name for path in s.sources], bool(s.truth)) for s in found]

    clone = FolderDataset(mirror / origin.repository / origin.commit)
    assert listing(clone.scenes()) == listing(scenes(name).values())
