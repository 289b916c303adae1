"""Follow docs/tutorial.md, block by block, in a new venv that has fusekit from its wheel."""

import configparser
import os
import re
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from latex import PDFLATEX, needs_latex, printed
from scenes import read_csv

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the tutorial's commands are for sh")


class Shell:
    """A terminal with the venv activated, and no way to a package index."""

    def __init__(self, home):
        self.folder = home / "empty"
        self.folder.mkdir()
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "PYTEST"))}
        self._variables = kept | {
            "PATH": f"{home}/venv/bin:{os.defpath}:{Path(PDFLATEX or home).parent}",
            "PIP_NO_INDEX": "1",
            "PIP_NO_BUILD_ISOLATION": "0",  # pip reads 0 as: do not isolate.
            "OMP_NUM_THREADS": "1",  # One worker, so that each kernel is compiled once.
        }

    def run(self, script, status=0):
        done = subprocess.run(
            ["sh", "-ec", f"{script}\npwd"],
            cwd=self.folder,
            env=self._variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, f"{script}\n{done.stdout}\n{done.stderr}"
        if not status:
            self.folder = Path(done.stdout.splitlines()[-1])
        return done.stdout + done.stderr


def borrow_dependencies(home):
    """Link this environment's packages into the venv, less fusekit and what could lead to it."""
    (borrowed := home / "borrowed").mkdir()
    packages = {path.name: path for each in site.getsitepackages() for path in Path(each).glob("*")}
    for name, path in packages.items():
        if "fusekit" not in name and path.suffix != ".pth":
            (borrowed / name).symlink_to(path)
    (own,) = home.glob("venv/lib/*/site-packages")
    (own / "borrowed.pth").write_text(str(borrowed))


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    """A terminal in which the whole tutorial has been followed."""
    home = tmp_path_factory.mktemp("tutorial")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", home]
    subprocess.run(build, cwd=ROOT, check=True)
    venv.create(home / "venv", symlinks=True)
    borrow_dependencies(home)
    shell = Shell(home)
    shell.run("python -m pip install --no-deps --no-compile ../*.whl")

    for language, text in BLOCK.findall((ROOT / "docs/tutorial.md").read_text("utf-8")):
        assert language in ("python", "latex", "sh")
        if language != "sh":
            (shell.folder / re.match(r"[#%] (\S+\.\w+)\n", text)[1]).write_text(text, "utf-8")
        elif PDFLATEX or not text.startswith("pdflatex"):
            shell.run(text)
    return shell


def means(run, metric):
    return {row["method"]: float(row[metric]) for row in read_csv(run / "summary.csv")}


def test_fusekit_comes_from_the_wheel(shell):
    place = shell.run("python -c 'import fusekit_classic, fusekit; print(fusekit.__file__)'")

    assert place.startswith(str(shell.folder.parents[1] / "venv"))


def test_the_first_function_is_in_a_report_beside_the_baselines(shell):
    run = shell.folder.parent / "runs/demo_focus"
    psnr = means(run, "gt_psnr")

    assert set(psnr) == {"sharpest.py:sharpest", "sharpest.py:sharpest:sigma=1", "gfdf", "mean"}
    assert psnr["sharpest.py:sharpest"] > psnr["mean"] + 1
    assert all(method in (run / "report.html").read_text("utf-8") for method in psnr)


def test_the_packaged_methods_beat_the_mean_on_the_new_data_set_and_metric(shell):
    lost, psnr = (means(shell.folder / "runs/pages", each) for each in ("lost_detail", "gt_psnr"))

    for method in ("detail", "detail_net"):
        assert lost[method] < lost["mean"] / 2
        assert psnr[method] > psnr["mean"] + 1


@needs_latex
def test_the_paper_has_both_data_sets_in_its_table_and_figure(shell):
    text = printed(shell.folder / "paper.pdf")

    pages, demo = (
        means(shell.folder / "runs/final" / each, "gt_psnr") for each in ("pages", "demo_focus")
    )
    assert re.search(rf"Ours +{pages['Ours']:.2f} +\S+ +{demo['Ours']:.2f}", text)
    assert re.search(r"(?s)\n *Mean +\d.*\n *GFDF \[\d\] .*\n *Ours ", text)
    assert re.search(r"\(\w\) Ours", text)
    assert "Table 1 has the scores, and Figure 1" in text


def test_the_generated_regression_gate_passes_and_can_fail(shell, tmp_path):
    tox = configparser.ConfigParser(interpolation=None)
    tox.read(shell.folder / "tox.ini")
    commands = tox["testenv:regression"]["commands"].replace("{/}", "/")
    gate = commands.format(env_tmp_dir=tmp_path, posargs="")
    (wheel,) = shell.folder.parents[1].glob("*.whl")
    method = shell.folder / "src/fusekit_detail/method.py"

    assert f"{{env:FUSEKIT_SOURCE:{wheel.as_uri()}}}" in tox["testenv"]["deps"].splitlines()
    shell.run(gate)
    method.write_text(method.read_text("utf-8").replace("= 3.0", "= 2.75"), "utf-8")
    assert "moved past the tolerance" in shell.run(gate, status=1)
