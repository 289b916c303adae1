import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def golden():
    """The folder of reference values and outputs."""
    return Path(__file__).parent / "golden"


@pytest.fixture(scope="session")
def mirror():
    """The folder of real data, laid out as <owner>/<repo>/<commit>/<path>."""
    folder = os.environ.get("FUSEKIT_MIRROR", "")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real data: set FUSEKIT_MIRROR to a folder")
    return Path(folder)


@pytest.fixture(scope="session", autouse=True)
def _private_download_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FUSEKIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
