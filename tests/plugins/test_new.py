"""``fusekit plugin new``. The tutorial's test installs and runs what it writes."""

import json
import tomllib
from pathlib import Path

import pytest

from fusekit.plugin_host.scaffold import source_of


def test_a_name_with_a_hyphen_gives_a_working_method(cli):
    assert cli("plugin", "new", "my-blend2").exit_code == 0

    project = tomllib.loads(Path("my-blend2/pyproject.toml").read_text())["project"]
    assert project["entry-points"]["fusekit"] == {"my-blend2": "fusekit_my_blend2.plugin"}
    assert not any("fusekit" in each for each in project["dependencies"])  # It is not on PyPI.
    method = "my-blend2/src/fusekit_my_blend2/method.py:MyBlend2Fuser"
    assert cli("plugin", "check", method).exit_code == 0


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("../up", "cannot name a plugin"),
        ("2fast", "cannot name a plugin"),
        ('a"b', "cannot name a plugin"),
        ("mertens", "has a meaning already"),
        ("all", "has a meaning already"),
        ("imaging", "is installed already"),
        ("classic", "is installed already"),
        ("taken", "exists already"),
    ],
)
def test_a_name_that_would_do_harm_is_refused(name, message, cli, write, tmp_path):
    mine = write("taken/README.md", "Mine")

    result = cli("plugin", "new", name)

    assert result.exit_code == 1
    assert message in result.stderr
    assert (set(tmp_path.rglob("*")), mine.read_text()) == ({mine, mine.parent}, "Mine")


GIT = {"url": "https://example.org/f.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}}
CLONE = Path(__file__).parent.as_uri()


@pytest.mark.parametrize(
    ("record", "source"),
    [
        (GIT, "git+https://example.org/f.git@abc"),
        ({**GIT, "subdirectory": "sub"}, "git+https://example.org/f.git@abc#subdirectory=sub"),
        ({"url": CLONE, "dir_info": {"editable": True}}, CLONE),
        ({"url": "https://example.org/f.whl", "archive_info": {}}, "https://example.org/f.whl"),
        ({"url": f"{CLONE}/deleted.whl", "archive_info": {}}, None),
    ],
)
def test_tox_installs_fusekit_from_where_this_copy_came(record, source):
    assert source_of(json.dumps(record)) == source


def test_without_a_known_source_tox_is_given_no_name_to_look_up(cli, monkeypatch):
    monkeypatch.setattr("fusekit.plugin_host.scaffold.source_of", lambda _: None)

    result = cli("plugin", "new", "mine")

    assert "set FUSEKIT_SOURCE" in result.stderr
    assert "{env:FUSEKIT_SOURCE:./set/" in Path("mine/tox.ini").read_text()
