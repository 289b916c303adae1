"""``fusekit train FILE.py:RECIPE``, validation by a metric, and what the weights record."""

import shlex
import shutil

import pytest
import torch
from PIL import Image
from skimage import data

import fusekit
from fusekit.nn.training import trainer
from fusekit.nn.training.benchmarks import benchmarks_among, signature_file, thumbnails_of
from fusekit.nn.weights import load_checkpoint, load_weights
from fusekit.plugin_host.methods import make_fuser
from fusekit.plugin_host.registry import installed

RECIPES = """
from dataclasses import dataclass
from torch import nn
from fusekit.metric import metric
from fusekit.nn.training.recipe import Examples, Recipe
from fusekit.nn.training.stack_recipe import StackRecipe

@dataclass(frozen=True, kw_only=True)
class Blend(StackRecipe):
    tasks, radius = ("exposure",), 1
    width: int = 4
    steps: int = 4
    validations: int = 1
    crop: int = 16
    rate: float = 0.02

    def build_network(self):
        hidden = nn.Conv2d(6, self.width, 3, padding=1)
        return nn.Sequential(nn.Flatten(1, 2), hidden, nn.Conv2d(self.width, 3, 1))

    def loss(self, fused, batch):
        return (fused - batch.truth).square().mean()

    def pictures(self, fused, batch):
        return {}

class Brighten(Blend):
    def loss(self, fused, batch):
        return (fused - 1).square().mean()

class Unsized(Blend):
    def build_network(self):
        return nn.Sequential(nn.Flatten(1, 2), nn.Conv2d(6, 1, 1))

class Plain(Blend):
    rate = 0.5

class Unfinished(StackRecipe):
    pass

class Denoise(Recipe):
    def build_network(self):
        return nn.Conv2d(1, 1, 3, padding=1)

    def examples(self, photos, random):
        return Examples(photos + 0.1 * random.normal(*photos.shape[1:]), photos)

    def loss(self, outputs, examples):
        return (outputs - examples.targets).square().mean()

WIDE = Blend(width=6)

@metric(better="lower", sources="none")
def brightness(fused, sources):
    return fused.pixels.mean()
"""
PHOTOS = {
    "grass": data.grass()[:96, :96],
    "brick": data.brick()[:96, :96],
    "coins": data.coins()[100:196, :96],
    "text": data.text()[:96, :96],
}


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path)


def brackets(folder, pattern="{scene}/{frame}.png", frames=("under", "over", "gt")):
    for number, (scene, photo) in enumerate(PHOTOS.items()):
        images = {"under": photo // 4, "over": photo // 2, "mid": photo // 3, "gt": photo}
        for frame in frames:
            save(folder / pattern.format(scene=scene, frame=frame, number=number), images[frame])


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(trainer, "save_history", _save_history_without_curves)
    (tmp_path / "mine.py").write_text(RECIPES)
    brackets(tmp_path / "brackets")
    for name, photo in PHOTOS.items():
        save(tmp_path / "photos" / f"{name}.png", photo)


def _save_history_without_curves(folder, history):
    """Drawing would take most of these tests' time."""


@pytest.fixture
def train(cli):
    def run(words, exit_code=0):
        result = cli("train", *words.split(), "--device", "cpu")
        assert result.exit_code == exit_code, result.output
        return result

    return run


def test_a_recipe_learns_from_brackets_and_the_printed_method_runs_in_a_worker(train):
    said = train("mine.py:Blend --data brackets --steps 150").stdout
    method = shlex.split(said)[-1]

    results = fusekit.run(
        {"ours": method, "mean": "mean"}, "brackets", metrics=["gt_psnr"], workers=1
    )

    assert results.summary["ours"]["gt_psnr"] > results.summary["mean"]["gt_psnr"] + 3


def test_patterns_name_the_stacks_that_a_folder_would(train, tmp_path):
    train("mine.py:Blend --data brackets --out folder")
    sources = "--source brackets/*/over.png --source brackets/*/under.png"

    train(f"mine.py:Blend {sources} --truth brackets/*/gt.png --out patterns")

    files = (tmp_path / name / "checkpoint.pt" for name in ("folder", "patterns"))
    first, second = map(load_checkpoint, files)
    assert first["history"] == second["history"]


def test_the_weights_set_the_options_that_are_not_given(train):
    method = shlex.split(train("mine.py:WIDE --data brackets").stdout)[-1]

    assert fusekit.fuse([PHOTOS["grass"]] * 3, method).shape == (96, 96)
    assert make_fuser(method).width == 6
    with pytest.raises(fusekit.InputError, match="do not fit the network"):
        make_fuser(method, width=4).prepare()


def test_the_first_metric_picks_the_weights_and_scores_as_a_run_does(train, tmp_path):
    metrics = "--metric mine.py:brightness --metric gt_psnr"
    said = train(f"mine.py:Brighten:validations=2 --data brackets --validate brackets {metrics}")

    first, last = load_checkpoint(tmp_path / "runs/train-brighten/checkpoint.pt")["history"]
    assert last["validation_loss"] < first["validation_loss"]
    assert last["brightness"] > first["brightness"]
    results = fusekit.run({"it": shlex.split(said.stdout)[-1]}, "brackets", metrics=["gt_psnr"])
    assert results.summary["it"]["gt_psnr"] == pytest.approx(first["gt_psnr"])


def test_an_installed_method_is_validated_too(train, tmp_path):
    preset = "compact:size=48,batch=2,cnn=2,enhancement=2,decoder=2,layers=0,steps=1"
    train(f"transmef --data photos --preset {preset} --validate brackets --metric ssim --out o")

    assert (
        0 < load_weights(tmp_path / "o/weights.safetensors", "transmef")[1]["figures"]["ssim"] < 1
    )


def test_a_stopped_training_on_stacks_resumes_to_the_same_weights(train, tmp_path, monkeypatch):
    command = "mine.py:Blend:validations=2 --data photos --simulate focus --out"
    train(f"{command} unbroken")
    learn = trainer.Trainer._learn
    with monkeypatch.context() as patch:
        stop = lambda self, *rest: learn(self, *rest) if self.step < 3 else exit(9)  # noqa: E731
        patch.setattr(trainer.Trainer, "_learn", stop)
        train(f"{command} stopped", exit_code=9)

    assert "Resuming after step 2" in train(f"{command} stopped").stderr

    networks = (load_checkpoint(tmp_path / n / "checkpoint.pt") for n in ("unbroken", "stopped"))
    torch.testing.assert_close(*(each["network"] for each in networks), rtol=0, atol=0)


def test_an_edited_file_does_not_resume_but_a_first_try_that_crashed_is_replaced(train, tmp_path):
    train("mine.py:Unsized --data brackets --out o", exit_code=1)
    train("mine.py:Blend --data brackets --out o")
    (tmp_path / "mine.py").write_text(RECIPES.replace("square()", "abs()"))

    assert "other settings: code" in train("mine.py:Blend --data brackets --out o", 1).stderr


def test_a_recipe_for_photographs_needs_no_name(train, tmp_path):
    train("mine.py:Denoise:size=32,validations=1 --data photos --steps 2")

    assert load_weights(tmp_path / "runs/train-denoise/weights.safetensors", "denoise")


@pytest.mark.parametrize(
    "pattern",
    [
        "{scene}/{frame}.png",
        "{frame}/{scene}.png",
        "{scene}_{frame}.png",
        "{frame}_{scene}.png",
        "{frame}/{scene}-{frame}.png",
        "{frame}/{frame}{number}{frame}.png",
    ],
)
def test_brackets_are_not_taken_for_photographs(pattern, train, tmp_path):
    brackets(tmp_path / "shoot", pattern, frames=("under", "over"))

    for recipe in ("mine.py:Denoise", "mine.py:Blend --simulate exposure"):
        assert "pass --as-photos" in train(f"{recipe} --data shoot", exit_code=1).stderr


def test_brackets_in_two_folders_are_refused_unless_they_are_meant(train, tmp_path):
    brackets(tmp_path, "{frame}/{scene}.png")
    command = "mine.py:Denoise:size=32,steps=1 --data under --data over"

    assert "show one view" in train(command, exit_code=1).stderr
    train(f"{command} --as-photos")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("mine.py:Nothing --data brackets", "It defines Blend, Brighten"),
        ("gone.py:Blend --data brackets", "There is no file"),
        ("mine.py:Unfinished --data brackets", "must define build_network and loss"),
        ("mine.py:Plain --data brackets", "sets rate as a plain attribute"),
        ("mine.py:Unsized --data brackets", "must return B×C×H×W: (8, 3, 16, 16)"),
        ("mine.py:Blend:depth=2 --data brackets", "no option 'depth'"),
        ("mine.py:Blend:crop=97 --data brackets", "too small for a crop of 97"),
        ("mine.py:Blend --data photos", "pass --simulate exposure"),
        ("mine.py:Blend --data long", "needs a ground truth"),
        ("mine.py:Blend:frames=all --data long", "fuses pairs, but"),
        ("mine.py:Blend --data brackets --metric sd", "Name one with --validate"),
        ("mine.py:Blend --data brackets --validate brackets --metric sdd", "Did you mean 'sd'"),
        ("mine.py:Denoise --data mefb", "mefb is a data set of stacks"),
        ("mine.py:Denoise --source brackets/*/*.png", "takes photographs"),
        ("mine.py:Denoise --data nowhere", "does not exist"),
        ("mine.py:Denoise --data photos --validate brackets", "no installed method"),
    ],
)
def test_mistakes_are_named(command, message, train, tmp_path):
    brackets(tmp_path / "long", frames=("under", "mid", "over"))

    assert message in train(command, exit_code=1).stderr


def test_a_benchmarks_scenes_are_known_as_a_copy_and_stay_with_the_weights(train, tmp_path):
    for number, frame in enumerate(fusekit.load_dataset("demo_focus")[2].sources, start=1):
        save(tmp_path / "copy" / "renamed" / f"{number}.jpg", frame[::2, ::2, 1])
    shutil.copytree(tmp_path / "brackets", tmp_path / "copy", dirs_exist_ok=True)

    def trained_on(words):
        return make_fuser(shlex.split(train(words).stdout)[-1]).trained_on()

    assert trained_on("mine.py:Brighten --data brackets --out a") == ()
    assert trained_on("mine.py:Brighten --data copy --out b") == ("demo_focus",)
    later = "mine.py:Brighten:weights=b/weights.safetensors --data brackets --out c"
    assert trained_on(later) == ("demo_focus",)


def test_photographs_and_validation_scenes_count_too(train, tmp_path):
    save(tmp_path / "photos" / "it.png", fusekit.load_dataset("demo_focus")[2].sources[0])

    train("mine.py:Blend --data photos --simulate exposure --validate demo_exposure --metric sd")

    _, about = load_weights(tmp_path / "runs/train-blend/weights.safetensors", "blend")
    assert {"demo_exposure", "demo_focus"} <= set(about["trained_on"])


def test_every_built_in_data_set_has_signatures():
    assert [
        n for n, each in installed().datasets.items() if not signature_file(each).exists()
    ] == []


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize(("name", "sets"), [("lytro3", {"lytro3"}), ("lytro", {"lytro", "mfifb"})])
def test_real_scenes_are_known_in_every_set_that_holds_them(name, sets):
    assert benchmarks_among(fusekit.load_dataset(name, limit=1), thumbnails_of) == sets
