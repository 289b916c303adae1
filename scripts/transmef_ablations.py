"""Train the ablations of the TransMEF paper, and score them on MEFB.

    python scripts/transmef_ablations.py --data PHOTOS --jobs 7

Each has the paper's network and loss, and a random start: from the identity, a network with no task
has nothing to learn. A stopped command resumes, and a finished training is not repeated.
"""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

import fusekit
from fusekit.nn.weights import load_weights
from fusekit.options import parse_spec
from fusekit.threads import thread_count
from fusekit_transmef.fuser import TransMEF

ABLATIONS = {
    "neither": "layers=0,tasks=none",
    "transformer only": "tasks=none",
    "tasks only": "layers=0",
    "both": "tasks=gamma,fourier,shuffle",
    "transformer, gamma": "tasks=gamma",
    "transformer, fourier": "tasks=fourier",
    "transformer, shuffle": "tasks=shuffle",
}
# With the paper's Adam, a few thousand steps are spent on learning to copy the input.
SCHEDULE = (
    "optimizer=muon,rate=1e-3,warmup=0.02,clip=1,weight_decay=0,"
    "steps=3000,batch=8,holdout=0.05,validations=4"
)


@click.command(help=__doc__)
@click.option("--data", required=True, multiple=True, metavar="FOLDER|TAR")
@click.option("--budget", default="", help="Changes to the recipe, such as steps=600,crop=112.")
@click.option("--jobs", default=1, show_default=True, help="Trainings at a time.")
@click.option("--out", default="runs/ablations", type=Path, show_default=True)
@click.option("--train/--no-train", default=True, help="Leave either half to another machine.")
@click.option("--score/--no-score", default=True)
def main(
    data: tuple[str, ...], budget: str, jobs: int, out: Path, train: bool, score: bool
) -> None:
    folders = {name: out / name.replace(",", "").replace(" ", "-") for name in ABLATIONS}

    def train_one(name: str) -> None:
        changes: dict[str, str] = {}
        for listing in (SCHEDULE, budget, ABLATIONS[name]):
            changes |= parse_spec(f"paper:{listing}")[1]
        preset = "paper:" + ",".join(f"{key}={value}" for key, value in changes.items())
        options = [f"--preset={preset}", f"--out={folders[name]}", *(f"--data={d}" for d in data)]
        subprocess.run([sys.executable, "-m", "fusekit", "train", "transmef", *options], check=True)

    if train:
        with ThreadPoolExecutor(jobs) as pool:
            list(pool.map(train_one, ABLATIONS))
    if score:
        weights = {name: folder / "weights.safetensors" for name, folder in folders.items()}
        for name, path in weights.items():
            figures = load_weights(path, "transmef")[1]["figures"]
            print(f"{name}:", ", ".join(f"{key} {value:.3g}" for key, value in figures.items()))
        methods = {name: TransMEF(weights=path) for name, path in weights.items()}
        workers = thread_count()
        print(fusekit.run(methods, "mefb", suite="transmef", out=out / "scores", workers=workers))


if __name__ == "__main__":
    main()
