"""Each method's score on each scene: a plot for every metric and data set."""

import math
import re
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from fusekit.report.datasets import dataset_titles
from fusekit.report.figures.sheet import DPI, FONT, PAGE_INCHES
from fusekit.report.marks import method_row
from fusekit.report.table import ARROWS, listed, one_line, spans
from fusekit.results.results import Results

_MOST_COLUMNS, _PLOT_INCHES, _LEGEND_LINE_INCHES = 4, 1.55, 0.17
_MOST_NAMED_SCENES, _LONGEST_NAME, _LEGEND_LETTERS = 12, 14, 110
_MARKERS = "os^vDPX"  # Seven of them and ten colours tell 70 methods apart.
_SETTINGS: dict[Any, Any] = {
    "font.family": FONT["family"],
    "font.size": FONT["size"],
    "mathtext.fontset": "stix",
    "text.usetex": False,
    "axes.linewidth": 0.5,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "lines.linewidth": 0.7,
}


def draw_curves(runs: Sequence[Results], order: Sequence[str]) -> tuple[Figure, str]:
    """Return the plots, each data set from a new row, and their caption."""
    titles = dataset_titles(runs)
    most = max(len(run.metrics) for run in runs)
    columns = math.ceil(most / math.ceil(most / _MOST_COLUMNS))
    heights = [math.ceil(len(run.metrics) / columns) for run in runs]
    names = [_plain(method_row(runs, method, ()).title) for method in order]
    across = max(_LEGEND_LETTERS // (max(map(len, names)) + 7), 1)
    inches = sum(heights) * _PLOT_INCHES + math.ceil(len(names) / across) * _LEGEND_LINE_INCHES
    looks = {method: _look(index) for index, method in enumerate(order)}
    with matplotlib.rc_context(_SETTINGS):
        figure = Figure((PAGE_INCHES, inches), DPI, layout="constrained")
        for row, (run, title) in enumerate(zip(runs, titles, strict=True)):
            first, prefix = 1 + sum(heights[:row]) * columns, f"{title}: " if runs[1:] else ""
            for index, metric in enumerate(run.metrics):
                axes = figure.add_subplot(sum(heights), columns, first + index)
                _plot(axes, run, metric, looks)
                axes.tick_params(labelbottom=index + columns >= len(run.metrics))
                axes.set_title(_plain(prefix) + _heading(run, metric))
        lines = [Line2D([], [], markersize=3, **look) for look in looks.values()]
        figure.legend(lines, names, loc="outside upper center", ncols=across, frameon=False)
    return figure, f"The scores on each scene of {listed(titles)}, from the first to the last."


def _look(index: int) -> dict[str, Any]:
    return {"color": f"C{index % 10}", "marker": _MARKERS[index % len(_MARKERS)]}


def _plot(axes: Axes, run: Results, metric: str, looks: dict[str, dict[str, Any]]) -> None:
    """Plot the scenes in their data set's order. A line breaks where it has no finite score."""
    places = np.arange(1, len(run.scenes) + 1)
    scores = np.ma.masked_invalid(run.scores.numbers[..., list(run.metrics).index(metric)])
    is_few = len(places) <= _MOST_NAMED_SCENES
    for method, own in zip(run.methods, scores, strict=True):
        axes.plot(places, own, markersize=2.5 if is_few else 0.8, **looks[method])
    axes.tick_params(
        labelsize=FONT["size"] - 1, labelfontfamily=FONT["family"], length=2, width=0.5
    )
    if is_few:
        names = [_plain(name[:_LONGEST_NAME]) for name in run.scenes]
        slanted: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(places, names, **(slanted if max(map(len, names)) > 2 else {}))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axes.set_xlim(0.5, len(places) + 0.5)


def _heading(run: Results, metric: str) -> str:
    parts = (
        rf"${shift}{{\mathrm{{{text}}}}}$"
        if shift and re.fullmatch("[A-Za-z0-9/,.+-]+", text)
        else text.replace("$", r"\$")
        for shift, text in spans(one_line(run.metric_info[metric].title))
    )
    return f"{''.join(parts)} {ARROWS[run.metrics[metric]['better']]}"


def _plain(text: str) -> str:
    """Keep Matplotlib from reading a name as mathematics."""
    return one_line(text).replace("$", r"\$")
