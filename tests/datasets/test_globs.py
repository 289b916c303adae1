import pytest

import fusekit
from fusekit.harness.globs import GlobDataset

from .folder_views import described, lay_out


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("sources", "truth", "expected"),
    [
        ("z/*.png a/*.*", None, {"1": "z/1.png a/001.JPG", "Hall": "z/Hall.png a/hall.png"}),
        ("*_u.png o*.png", "t/*", {"2": "2_u.png o2.png | t/02.png"}),
        ("*/*_A.png */*_B.png", None, {"x": "x/x_A.png x/x_B.png", "y-1": "y/1_A.png y/1_B.png"}),
        ("s??[ab].png t*.png", None, {"01a": "s01a.png t1A.png"}),
        ("*/exp*.png", "*/gt.png", {"x": "x/exp2.png x/exp10.png | x/gt.png"}),
        ("**/a.png **/b.png", None, {"x-y": "x/y/a.png x/y/b.png", "z": "z/a.png z/b.png"}),
        ("p[1]/*.png q/*.png", None, {"1": "p[1]/1.png q/1.png"}),
    ],
)
def test_files_pair_up_by_what_the_wildcards_matched(sources, truth, expected, tmp_path):
    lay_out(tmp_path, ";".join(expected.values()))

    assert described(GlobDataset(sources.split(), truth)) == expected


@pytest.mark.parametrize(
    ("sources", "truth", "message"),
    [
        ("a/*.png b/*.png", None, r"No partner among b/\*.png for .*a.2\.png"),
        ("b/*.png a/*.png", None, r"No partner among b/\*.png for .*a.2\.png"),
        ("*/1.png", None, r"a.1\.png has no partner"),
        ("a/[1].png b/*.png", "a/[2].png", r"for .*2\.png"),
        ("a/*.png c/*.png", None, r"01\.png and .*1\.png would both be"),
        ("a/*.png d/*.png", None, r"No image matches d/\*.png"),
        ("a/*.png a/?.png", None, "matches two of the patterns"),
    ],
)
def test_a_file_without_one_partner_is_named(sources, truth, message, tmp_path):
    lay_out(tmp_path, "a/1.png b/1.png c/1.png c/01.png; a/2.png")

    with pytest.raises(fusekit.InputError, match=message):
        GlobDataset(sources.split(), truth).scenes()


def test_links_do_not_multiply_scenes(tmp_path):
    lay_out(tmp_path, "hall/1.png hall/2.png")
    (tmp_path / "a").symlink_to("hall")
    (tmp_path / "hall/up").symlink_to("..")

    for pattern in ("*/*.png", "**/*.png"):
        assert list(described(GlobDataset([pattern]))) == ["hall"]


def test_a_run_takes_the_stated_files(tmp_path):
    lay_out(tmp_path / "set", "x/1.png y/1.png | z/1.png; x/2.png y/2.png | z/2.png")
    dataset = GlobDataset(["set/x/*.png", "set/y/*.png"], "set/z/*.png")

    results = fusekit.run("mean", dataset=dataset, metrics=["gt_psnr"], limit=1)

    assert (list(results.scenes), results.failures) == (["1"], [])
    assert (dataset.name, dataset.folder) == ("set", (tmp_path / "set").resolve())
