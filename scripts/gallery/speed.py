"""The charts of docs/performance.md, one for each docs/figures/speed-*.csv."""

import csv
from pathlib import Path

from matplotlib.figure import Figure

from scripts.gallery.panels import PICTURES, save_chart

_PEERS = ("OpenCV", "enfuse")
_OURS, _THEIRS = "#2f6db5", "#a0a0a0"


def charts() -> None:
    for table in sorted(PICTURES.with_name("figures").glob("speed-*.csv")):
        _save_chart(table)


def _save_chart(table: Path) -> None:
    """Draw a bar for each row, in a panel for each column, with the figures as they are written."""
    header, *rows = csv.reader(table.read_text("utf-8").splitlines())
    labels, *columns = zip(*rows, strict=True)
    colors = [_THEIRS if any(peer in label for peer in _PEERS) else _OURS for label in labels]

    figure = Figure((8, 0.4 + 0.22 * len(rows)), layout="constrained")
    panels = figure.subplots(1, len(columns), sharey=True, squeeze=False)[0]
    for axes, title, figures in zip(panels, header[1:], columns, strict=True):
        bars = axes.barh(labels, [*map(float, figures)], color=colors, log="log scale" in title)
        axes.bar_label(bars, figures, padding=3)
        axes.set_title(title, loc="left", fontsize=10)
        axes.margins(x=0.2)
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.tick_params(left=False)
        axes.xaxis.set_visible(False)
        axes.spines[:].set_visible(False)
    save_chart(table.stem, figure)
