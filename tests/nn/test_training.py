import csv
import signal
import subprocess
import sys
import tarfile
import time

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data

import fusekit
from fusekit.nn.training.photos import Photos
from fusekit.nn.weights import load_checkpoint, load_weights
from torchrun import run_in_two_processes

TINY = (
    "compact:size=48,batch=4,cnn=4,enhancement=4,decoder=4,layers=1,heads=1,mlp=8,"
    "holdout=0.2,validations=2"
)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """A folder like COCO's: colour and gray files of odd sizes, beside a note."""
    folder = tmp_path_factory.mktemp("photos")
    (folder / "more").mkdir()
    for index in range(10):
        photo = (data.astronaut() if index % 2 else data.camera())[30 * index :, 20 * index :]
        name = f"{index}.jpg" if index < 7 else f"more/{index}.PNG"
        Image.fromarray(photo[: 61 + index, :90]).save(folder / name)
    (folder / "notes.txt").write_text("no picture")
    return folder


def arguments(photos, out, steps, options=""):
    preset = ["--preset", TINY + options, "--steps", str(steps), "--device", "cpu"]
    return ["train", "transmef", "--data", str(photos), "--out", str(out), *preset]


def test_training_learns_and_leaves_weights_curves_and_pictures(cli, photos, tmp_path):
    result = cli(*arguments(photos, tmp_path, 40, ",identity_channel=false,rate=0.01"))

    assert result.exit_code == 0, result.output
    with (tmp_path / "history.csv").open() as file:
        first, last = csv.DictReader(file)
    assert float(last["training_loss"]) < 0.7 * float(first["training_loss"])
    assert {"curves.png", "step-0000040.png"} <= {path.name for path in tmp_path.rglob("*.png")}
    pair = [data.camera()[:40, :50], data.camera()[40:80, :50]]
    assert fusekit.fuse(pair, "transmef", weights=tmp_path / "weights.safetensors").shape == (
        40,
        50,
    )


def test_a_killed_training_resumes_to_the_same_weights(cli, photos, tmp_path):
    def command(name):
        return arguments(photos, tmp_path / name, 90, ",dropout=0.2")

    def fusekit_process(name):
        return subprocess.Popen([sys.executable, "-m", "fusekit", *command(name)])

    checkpoint, process = tmp_path / "killed" / "checkpoint.pt", fusekit_process("killed")
    while process.poll() is None and not (
        checkpoint.exists() and load_checkpoint(checkpoint)["step"]
    ):
        time.sleep(0.01)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert load_checkpoint(checkpoint)["step"] == 45

    assert "Resuming after step 45" in cli(*command("killed")).stderr
    cli(*command("unbroken"))

    resumed, unbroken = (
        load_checkpoint(tmp_path / n / "checkpoint.pt") for n in ("killed", "unbroken")
    )
    torch.testing.assert_close(resumed["network"], unbroken["network"], rtol=0, atol=0)
    assert resumed["history"] == unbroken["history"]


def test_two_processes_have_the_gradients_of_one_on_the_joined_batch(cli, photos, tmp_path):
    options = ",identity_channel=false,clip=none"

    run_in_two_processes("-m", "fusekit", *arguments(photos, tmp_path / "two", 1, options))
    cli(*arguments(photos, tmp_path / "one", 1, options))

    # After one step, Adam's first moment is a tenth of the gradient.
    one, two = (
        [state["exp_avg"] for state in load_checkpoint(path)["optimizer"]["state"].values()]
        for path in (tmp_path / "one" / "checkpoint.pt", tmp_path / "two" / "checkpoint.pt")
    )
    assert sum(float(moment.abs().sum()) for moment in one) > 0.1
    torch.testing.assert_close(two, one, rtol=1e-3, atol=1e-6)


def test_other_settings_do_not_overwrite_a_training(cli, photos, tmp_path):
    cli(*arguments(photos, tmp_path, 1))
    before = (tmp_path / "weights.safetensors").read_bytes()

    result = cli(*arguments(photos, tmp_path, 1), "--seed", "5")

    assert result.exit_code == 1
    assert "other settings: seed" in result.stderr
    assert (tmp_path / "weights.safetensors").read_bytes() == before


def test_the_ablations_are_options(cli, photos, tmp_path):
    bare = TINY.replace("layers=1", "layers=0") + ",tasks=none"

    cli("train", "transmef", "--data", photos, "--out", tmp_path, "--preset", bare, "--steps", 1)

    tensors, about = load_weights(tmp_path / "weights.safetensors", "transmef")
    assert not any("transformer" in key for key in tensors)
    assert about["recipe"]["tasks"] == ["none"]


def test_a_tar_file_gives_the_photographs_of_its_folder(photos, tmp_path):
    with tarfile.open(tmp_path / "photos.tar", "w") as archive:
        for path in photos.iterdir():
            archive.add(path, path.name)

    loose, packed = (Photos.find([place], 32, True) for place in (photos, tmp_path / "photos.tar"))

    assert len(loose) == len(packed) == 10
    assert all(np.array_equal(loose[index], packed[index]) for index in range(10))


def test_colour_is_rgb_and_a_damaged_file_is_passed_over(tmp_path, caplog):
    (tmp_path / "a.jpg").write_bytes(b"not a picture")
    Image.new("RGB", (9, 7), (200, 100, 0)).save(tmp_path / "b.png")

    assert Photos.find([tmp_path], 32, True)[0][:, 0, 0].tolist() == [200, 100, 0]
    assert "a.jpg" in caplog.text


@pytest.mark.parametrize(
    ("preset", "message"),
    [("tiny", "no preset 'tiny'"), ("paper:batch=0", "at least 1"), ("paper:x=1", "no option 'x'")],
)
def test_a_bad_recipe_is_named(preset, message, cli, photos, tmp_path):
    result = cli("train", "transmef", "--data", photos, "--preset", preset, "--out", tmp_path)

    assert result.exit_code == 1
    assert message in result.stderr
