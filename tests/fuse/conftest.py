from itertools import count
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fusekit.image.reading import read_image


@pytest.fixture(scope="session")
def inputs():
    """The folder of awkward but ordinary stacks. Its README states each one's right result."""
    return Path(__file__).parents[1] / "inputs"


@pytest.fixture(scope="session")
def bracket(inputs):
    """Three aligned 8-bit exposures, dark to bright."""
    return [np.array(Image.open(inputs / "clean" / f"frame{n}.png")) for n in (1, 2, 3)]


@pytest.fixture
def save_stack(tmp_path):
    """Write frames with Pillow into a new folder, and return it."""
    numbers = count()

    def save(frames, suffix="png", **options):
        folder = tmp_path / f"stack{next(numbers)}"
        folder.mkdir()
        for number, frame in enumerate(frames, start=1):
            Image.fromarray(frame).save(folder / f"frame{number}.{suffix}", **options)
        return folder

    return save


@pytest.fixture
def fused_file(cli, tmp_path):
    """Run ``fusekit fuse``, which must succeed, and return the file that it wrote."""
    numbers = count()

    def run(*words, suffix="tif"):
        out = tmp_path / f"result{next(numbers)}.{suffix}"
        result = cli("fuse", *words, "-o", out)
        assert result.exit_code == 0, result.output
        return out

    return run


@pytest.fixture
def fused(fused_file):
    return lambda *words, **options: read_image(fused_file(*words, **options))


@pytest.fixture
def refusal(cli, tmp_path):
    """Run ``fusekit fuse``, which must fail and write nothing, and return its message."""

    def run(*words):
        folder = tmp_path / "refused"
        result = cli("fuse", *words, "-o", folder / "result.tif")
        assert result.exit_code != 0
        assert not folder.exists()
        return result.stderr

    return run
