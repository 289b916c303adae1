import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from fusekit.cli import main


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


@pytest.fixture
def cli():
    """Run a fusekit command in this process. An error that would show a traceback is raised."""
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="session", autouse=True)
def _private_download_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FUSEKIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
