"""Train the ablations of the TransMEF paper at a small budget, and score them on MEFB.

    python scripts/transmef_ablations.py --data PHOTOS

Each is the compact network, from a random start: from the identity, a network with no task has
nothing to learn. A stopped command resumes, and a finished training is not repeated.
"""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

import fusekit

ABLATIONS = {
    "neither": "layers=0,tasks=none",
    "transformer only": "tasks=none",
    "tasks only": "layers=0",
    "both": "tasks=gamma,fourier,shuffle",
    "transformer, gamma": "tasks=gamma",
    "transformer, fourier": "tasks=fourier",
    "transformer, shuffle": "tasks=shuffle",
}


@click.command(help=__doc__)
@click.option("--data", required=True, multiple=True, metavar="FOLDER|TAR")
@click.option("--budget", default="steps=3000", show_default=True, help="Changes to the preset.")
@click.option("--jobs", default=1, show_default=True, help="Trainings at a time.")
@click.option("--out", default="runs/ablations", type=Path, show_default=True)
@click.option("--train/--no-train", default=True, help="Leave either half to another machine.")
@click.option("--score/--no-score", default=True)
def main(
    data: tuple[str, ...], budget: str, jobs: int, out: Path, train: bool, score: bool
) -> None:
    folders = {name: out / name.replace(",", "").replace(" ", "-") for name in ABLATIONS}

    def train_one(name: str) -> None:
        preset = f"compact:identity_channel=false,validations=2,{budget},{ABLATIONS[name]}"
        options = [f"--preset={preset}", f"--out={folders[name]}", *(f"--data={d}" for d in data)]
        subprocess.run([sys.executable, "-m", "fusekit", "train", "transmef", *options], check=True)

    if train:
        with ThreadPoolExecutor(jobs) as pool:
            list(pool.map(train_one, ABLATIONS))
    if score:
        methods = {n: f"transmef:weights={f / 'weights.safetensors'}" for n, f in folders.items()}
        print(fusekit.run(methods, "mefb", suite="transmef", out=out / "scores", progress=True))


if __name__ == "__main__":
    main()
