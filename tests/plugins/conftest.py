import sys
from textwrap import dedent

import pytest

from fusekit.plugin_host.registry import installed
from scenes import save_brackets

PRELUDE = """
import sys
from dataclasses import dataclass

import numpy as np

from fusekit import Dataset, Fuser, Scene, hookimpl
from fusekit.metric import metric
"""


@pytest.fixture
def brackets(tmp_path):
    return save_brackets(tmp_path / "brackets")


@pytest.fixture(autouse=True)
def _private_imports(tmp_path, monkeypatch):
    """Work in a new folder, and leave none of its modules to other tests."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # It misses edits within one second.
    yield
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in str(vars(module).get("__file__") or vars(module).get("__path__")):
            del sys.modules[name]


@pytest.fixture
def write(tmp_path):
    def write(name, code):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(code), "utf-8")
        return path

    return write


@pytest.fixture
def install(write, tmp_path, monkeypatch):
    """Install some code as the plugin 'guest' of the distribution guest-package."""

    def install(code):
        write("site/guest.py", PRELUDE + dedent(code))
        write("site/guest_package-1.dist-info/METADATA", "Name: guest-package\nVersion: 1\n")
        write("site/guest_package-1.dist-info/entry_points.txt", "[fusekit]\nguest = guest\n")
        monkeypatch.syspath_prepend(tmp_path / "site")
        installed.cache_clear()

    yield install
    installed.cache_clear()
