"""Follow docs/guides/train.md, with a few steps and the demo set in place of MEFB."""

import re
import shlex
from pathlib import Path

from PIL import Image
from skimage import data

import fusekit

DOCS = Path(__file__).parents[2] / "docs"


def blocks(language, page=DOCS / "guides" / "train.md"):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


def save_photos():
    Path("photos").mkdir()
    for name in ("brick", "coins", "grass", "text"):
        Image.fromarray(getattr(data, name)()[:128, :128]).save(f"photos/{name}.jpg")


def test_the_examples_of_the_training_page_run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("\n".join(blocks("python", DOCS / "training.md")), "utf-8")
    save_photos()

    result = cli("train", "mine.py:Denoise:size=32,validations=1", "--data", "photos")

    assert "The weights are in" in result.stdout


def test_the_guide_trains_a_network_and_ends_in_a_table(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = blocks("python")[0]
    assert len(source.splitlines()) < 50
    Path("small.py").write_text(source, "utf-8")
    save_photos()
    Path("bracket").mkdir()
    for index, frame in enumerate(fusekit.load_dataset("demo_exposure", limit=1)[0].sources):
        Image.fromarray(frame).save(f"bracket/{index}.png")
    brief = {
        "train": ["--steps", "60", "--preset", ":crop=48,batch=4,validations=1"],
        "run": ["--limit", "1"],
    }

    for line in "".join(blocks("sh")).replace("\\\n", "").splitlines():
        _, command, *words = shlex.split(line.replace("--dataset mefb", "--dataset demo_exposure"))
        result = cli(command, *words, *brief.get(command, []))
        assert result.exit_code == 0, result.output

    means = fusekit.Results.load("runs/small").summary
    assert set(means) == {"Small", "mean", "mertens", "transmef"}
    assert means["Small"]["mef_ssim"] > means["mean"]["mef_ssim"] + 0.01  # Untrained, it averages.
    assert fusekit.read_image("fused.png").shape == (288, 384, 3)
