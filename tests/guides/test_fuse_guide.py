import shutil
from pathlib import Path

import numpy as np

from fusekit.image.reading import read_image
from guides import follow

STACKS = Path(__file__).parents[1] / "stacks"


def test_every_command_gives_what_the_guide_says(tmp_path):
    shutil.copytree(STACKS / "card", tmp_path / "card")
    shutil.copytree(STACKS / "flash-misfire", tmp_path / "macro")
    shutil.copytree(
        STACKS / "card", tmp_path / "bracket", ignore=shutil.ignore_patterns("*[4-9].*")
    )

    printed = follow("guides/fuse.md", tmp_path)

    assert "as an exposure bracket" in printed
    assert "as a focus stack" in printed
    assert read_image(tmp_path / "deep.tif").dtype == np.uint16
    assert len(list(tmp_path.glob("frames/*"))) == len(list(tmp_path.glob("macro/*")))
    assert len(list(tmp_path.glob("results/*.jpg"))) == 3
