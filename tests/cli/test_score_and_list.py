import json
import os
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

import fusekit_metrics
from cases import CASES
from fusekit.cli import main
from scenes import save


@pytest.fixture
def files(tmp_path):
    sources, fused = CASES["exposure_triple"]()
    return [save(tmp_path / f"{index}.png", image) for index, image in enumerate([fused, *sources])]


def test_score_gives_the_reference_value_as_json(cli, files, golden):
    reference = json.loads((golden / "metrics.json").read_text())["cases"]["exposure_triple"]

    result = cli("score", *files, "--metric", "mef_ssim", "--json")

    expected = reference["values"]["channels"]["mef_ssim"]
    assert json.loads(result.stdout) == {"mef_ssim": pytest.approx(expected)}


def test_a_metric_for_pairs_is_passed_over_unless_it_was_asked_for(cli, files):
    assert "not applicable" in cli("score", *files).stdout

    result = cli("score", *files, "--metric", "qy")

    assert result.exit_code == 1
    assert "qy takes exactly two sources" in result.stderr


@pytest.mark.parametrize("color", ["channels", "side_by_side"])
def test_threads_and_scarce_memory_change_no_score(cli, files, color, monkeypatch):
    sources, fused = CASES["exposure_triple"]()
    monkeypatch.setenv("OMP_NUM_THREADS", "4")

    together = json.loads(cli("score", *files, "--color", color, "--json").stdout)
    monkeypatch.setattr("fusekit.fusion.scoring_threads.free_memory", lambda: 0)
    in_turn = json.loads(cli("score", *files, "--color", color, "--json").stdout)

    assert together == in_turn
    del together["qy"]
    assert together == {
        id_: getattr(fusekit_metrics, id_)(fused, sources, color) for id_ in together
    }


def test_a_crop_is_scored_where_it_lies_but_only_if_asked(cli, files, tmp_path):
    sources, fused = CASES["exposure_triple"]()
    window = np.s_[3:99, 5:101]
    words = "score", save(tmp_path / "crop.png", fused[window]), *files[1:], "--metric", "qabf"

    refused, scored = cli(*words), cli(*words, "--common", "--json")

    assert (refused.exit_code, "--common" in refused.stderr) == (1, True)
    assert "96x96 pixels from column 5, row 3" in scored.stderr
    expected = fusekit_metrics.qabf(fused[window], [source[window] for source in sources])
    assert json.loads(scored.stdout) == {"qabf": expected}


def test_undefined_and_infinite_scores_are_valid_json(cli, tmp_path):
    black = save(tmp_path / "black.png", np.zeros((9, 9), np.uint8))

    result = cli("score", black, black, black, "--metric", "cc", "--metric", "psnr", "--json")

    assert json.loads(result.stdout, parse_constant=pytest.fail) == {"cc": None, "psnr": np.inf}


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("methods", "transmef"),
        ("metrics", "qabf"),
        ("datasets", "mefb"),
        ("suites", "mffw"),
        ("plugins", "classic"),
    ],
)
def test_list_names_what_is_installed(kind, name, cli):
    assert name in [entry["name"] for entry in json.loads(cli("list", kind, "--json").stdout)]
    assert f"\n{name} " in cli("list", kind).stdout


def test_listing_imports_nothing_heavy():
    program = (
        "import sys; from fusekit.cli import main; main(['list'], standalone_mode=False);"
        "heavy = {'torch', 'numba', 'cv2', 'OpenImageIO', 'matplotlib', 'pooch', 'scipy.ndimage'};"
        "sys.exit(str(heavy & set(sys.modules)) if heavy & set(sys.modules) else 0)"
    )

    listing = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)

    assert (listing.returncode, listing.stderr) == (0, "")


def test_a_whole_process_that_reads_files_ends_without_a_word(files):
    command = [sys.executable, "-m", "fusekit", "score", *files, "--metric", "sd"]

    scoring = subprocess.run(command, capture_output=True, text=True)

    assert (scoring.returncode, scoring.stderr) == (0, "")


def test_a_legacy_code_page_gets_the_table_without_its_arrows(tmp_path):
    words = ["run", "--method=mean", "--metric=sd", "--limit=1", "--workers=0", f"--out={tmp_path}"]

    result = CliRunner(charset="cp1252").invoke(main, words, catch_exceptions=False)

    assert (result.exit_code, "sd ?" in result.stdout) == (0, True)


@pytest.mark.parametrize(("before", "after"), [(None, "PASSIVE"), ("ACTIVE", "ACTIVE")])
def test_idle_threads_sleep_unless_the_user_says_otherwise(cli, monkeypatch, before, after):
    monkeypatch.setenv("OMP_WAIT_POLICY", before or "")
    if not before:
        monkeypatch.delenv("OMP_WAIT_POLICY")

    cli("list", "suites")

    assert os.environ["OMP_WAIT_POLICY"] == after
