"""Chart the leaderboards, from the ``summary.csv`` of their runs in docs/figures/."""

import csv

from matplotlib.figure import Figure

from fusekit.plugin_host.methods import in_setting
from fusekit.plugin_host.registry import installed
from scripts.gallery.panels import PICTURES, save_chart

# The data set and the metric of each column. The first orders the rows.
_BOARDS = {
    "exposure": [("mefb", "mef_ssim"), ("mefb", "viff"), ("mefb", "qabf")],
    "focus": [("mffw2", "qcb"), ("mffw2", "qabf"), ("mffw2", "nmi"), ("demo_focus", "gt_psnr")],
    "infrared": [("vifb", "qabf"), ("vifb", "qcb"), ("vifb", "mi_vifb"), ("vifb", "ssim_vifb")],
}
_OURS = {"refine", "layered"}


def leaderboards() -> None:
    for task, columns in _BOARDS.items():
        means = [_means(dataset, metric) for dataset, metric in columns]
        methods = sorted(means[0], key=means[0].__getitem__)
        labels = [_marked(method, task, columns[0][0]) for method in methods]
        colors = ["tab:orange" if method in _OURS else "tab:blue" for method in methods]
        figure = Figure((8, 0.5 + 0.21 * len(methods)), layout="constrained")
        all_axes = figure.subplots(1, len(columns), sharey=True)
        for axes, (dataset, metric), scores in zip(all_axes, columns, means, strict=True):
            values = [scores[method] for method in methods]
            axes.scatter(values, labels, c=colors, s=18, zorder=2)
            for label, value in zip(labels, values, strict=True):
                text = f"{value:.4f}" if value < 10 else f"{value:.2f}"
                axes.annotate(text, (value, label), (5, -3), textcoords="offset points", size=8)
            axes.set_xlim(right=max(values) + 0.4 * (max(values) - min(values)))
            axes.set_title(f"{metric} on {dataset}", fontsize=10)
            axes.set(xticks=[], ymargin=0.5 / len(methods))
            axes.grid(axis="y", color="0.93")
        save_chart(f"leaderboard-{task}", figure)


def _means(dataset: str, metric: str) -> dict[str, float]:
    with (PICTURES.with_name("figures") / f"{dataset}.csv").open(encoding="utf-8-sig") as file:
        return {row["method"]: float(row[metric]) for row in csv.DictReader(file)}


def _marked(name: str, task: str, dataset: str) -> str:
    fuser = in_setting(installed().methods[name](), task=task, device=None)
    return name + " †" * fuser.retrained + " ‡" * (dataset in fuser.trained_on())
