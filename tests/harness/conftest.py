import pytest

from scenes import save_brackets


@pytest.fixture
def brackets(tmp_path):
    return save_brackets(tmp_path / "brackets")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"
