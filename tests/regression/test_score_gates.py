"""``tox -e regression`` and ``tox -e papers`` can fail."""

import configparser
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import fusekit

ROOT = Path(__file__).parents[2]


def tox_settings(environment):
    (ini := configparser.ConfigParser(interpolation=None)).read(ROOT / "tox.ini", "utf-8")
    return ini[f"testenv:{environment}"]


def tox_command(environment, start, folder):
    """Return the words of the command that starts so, with `folder` as its scratch folder."""
    lines = tox_settings(environment)["commands"].replace("\\\n", "").splitlines()
    (line,) = (line.replace("{posargs}", "") for line in lines if line.startswith(start))
    return [word.replace("{env_tmp_dir}{/}", f"{folder}/") for word in shlex.split(line)]


@pytest.mark.parametrize(
    ("task", "method", "status"),
    [
        ("exposure", "mertens", 0),
        ("exposure", "mertens:contrast=1.05", 1),
        ("focus", "gfdf", 0),
        ("focus", "gfdf:radius=4", 1),
    ],
)
def test_a_small_change_fails_the_regression_gate(cli, tmp_path, monkeypatch, task, method, status):
    monkeypatch.chdir(ROOT)
    name, committed = method.partition(":")[0], f"regression/demo_{task}.csv"
    fusekit.run({name: method}, f"demo_{task}", out=tmp_path / "run")
    others = [row for row in Path(committed).read_text().split()[1:] if f",{name}," not in row]
    (tmp_path / task).write_text((tmp_path / "run/scores.csv").read_text() + "\n".join(others))

    result = cli(*tox_command("regression", f"fusekit compare {committed}", tmp_path)[1:])

    assert result.exit_code == status
    assert result.stdout.startswith(name if status else "Passed")


def test_the_papers_gate_fails_without_the_data(tmp_path):
    lines = tox_settings("papers")["set_env"].splitlines()
    settings = dict(line.split(" = ") for line in lines if " = " in line)
    settings |= {"FUSEKIT_MIRROR": str(tmp_path / "absent"), "FUSEKIT_CACHE": str(tmp_path)}
    words = [*tox_command("papers", "pytest", tmp_path), "--exitfirst", "-p", "no:cacheprovider"]

    done = subprocess.run(
        [sys.executable, "-m", *words], cwd=ROOT, env=os.environ | settings, capture_output=True
    )

    assert done.returncode == 1
    assert b"Cannot fetch" in done.stdout
