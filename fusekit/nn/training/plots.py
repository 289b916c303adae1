"""What a training leaves to look at."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from torch import Tensor

from fusekit.files import atomic_path


def save_history(folder: Path, history: Sequence[Mapping[str, float]]) -> None:
    """Write ``history.csv`` and draw it in ``curves.png``."""
    with atomic_path(folder / "history.csv") as draft, draft.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(history[0]))
        writer.writeheader()
        writer.writerows(history)

    figure = Figure(figsize=(10, 4))
    losses, others = figure.subplots(1, 2)
    for name in list(history[0])[1:]:
        axes = losses if name.endswith("loss") else others
        axes.plot(
            [row["step"] for row in history], [row[name] for row in history], ".-", label=name
        )
        axes.set_xlabel("step")
        axes.legend()
    others.set_visible(others.has_data())
    with atomic_path(folder / "curves.png") as draft:
        figure.savefig(draft)


def save_pictures(path: Path, columns: Mapping[str, Tensor]) -> None:
    rows = len(next(iter(columns.values())))
    figure = Figure(figsize=(2.8 * len(columns), 2.8 * rows))
    spacing = {"left": 0, "right": 1, "bottom": 0, "top": 1 - 0.12 / rows, "hspace": 0.03}
    grid = figure.subplots(rows, len(columns), squeeze=False, gridspec_kw={**spacing, "wspace": 0})
    for column, (title, images) in zip(grid.T, columns.items(), strict=True):
        column[0].set_title(title)
        for axes, image in zip(column, images.clamp(0, 1).cpu(), strict=True):
            axes.imshow(image.permute(1, 2, 0).numpy(), cmap="gray", vmin=0, vmax=1)
            axes.set_axis_off()
    with atomic_path(path) as draft:
        figure.savefig(draft)
