"""``report.html``, which opens offline from the run folder, and the table for notebooks."""

import json
import math
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from fusekit.report import statistics
from fusekit.report.datasets import dataset_titles
from fusekit.report.leaderboard import annotated_leaderboard
from fusekit.report.marks import method_row
from fusekit.report.paper_table import joint_table
from fusekit.report.published import published_tables
from fusekit.report.style import Style
from fusekit.report.table import sort_key
from fusekit.results.records import abridged
from fusekit.results.results import Results


def to_html(results: Results, folder: Path) -> str:
    """Return the page for a file in `folder`. It links to the runs' pictures by relative paths."""
    return _render(
        "report.html",
        results,
        data=_data(results, folder.resolve()),
        undefined=_undefined_scores(results),
        has_plain_mean=statistics.plain_mean(results) is not None,
    )


def html_pages(runs: Sequence[Results], style: Style, path: Path) -> dict[Path, str]:
    """Return the page for `path`. Of several data sets, it is their table, with a page for each."""
    if not runs[1:]:
        return {path: to_html(runs[0], path.parent)}
    paths = [path.with_stem(f"{path.stem}-{number}") for number in range(1, len(runs) + 1)]
    links = dict(
        zip((quote(os.fsencode(each.name)) for each in paths), dataset_titles(runs), strict=True)
    )
    overview = _templates().get_template("overview.html")
    return {
        path: overview.render(board=joint_table(runs, style), pages=links),
        **{each: to_html(run, path.parent) for each, run in zip(paths, runs, strict=True)},
    }


def render_for_notebook(results: Results) -> str:
    return _render("notebook.html", results)


def _render(template: str, results: Results, **context: object) -> str:
    board, published = annotated_leaderboard(results), published_tables(results)
    page = _templates().get_template(template)
    return page.render(results=results, board=board, published=published, **context)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("fusekit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(sort_key=sort_key, isfinite=math.isfinite, asset=_asset)
    return templates


def _asset(name: str) -> str:
    return (Path(__file__).parent / "templates" / name).read_text("utf-8")


def _data(results: Results, folder: Path) -> dict[str, Any]:
    """Gather what the scripts show. Arrays run over the methods, and then over the scenes."""

    @cache
    def folder_url(path: Path) -> str:
        try:
            return quote(os.fsencode(os.path.relpath(path.resolve(), folder).replace(os.sep, "/")))
        except ValueError:  # It is on another drive.
            return path.resolve().as_uri()

    def url(path: Path | None) -> str | None:
        if path is None:
            return None
        return f"{folder_url(path.parent.parent)}/{quote(os.fsencode('/'.join(path.parts[-2:])))}"

    margins, metrics = statistics.margins(results), []
    for column, (name, about) in enumerate(results.metrics.items()):
        p_values, wins = statistics.compare(results, name)
        ranks = results.ranks[name]
        metrics.append(
            {
                "name": name,
                "better": about["better"],
                "scores": [_scores(results, method, name) for method in results.methods],
                "means": _portable([means[name] for means in results.summary.values()]),
                "margins": _portable(margins[:, column].tolist()),
                "ranks": _portable([ranks.get(method, math.nan) for method in results.methods]),
                "pValues": _portable(p_values.tolist()),
                "wins": wins.tolist(),
            }
        )
    methods = [
        {
            "name": method,
            "marks": method_row([results], method, ()).marks,
            "errors": {
                index: fusion.error
                for index, scene in enumerate(results.scenes)
                if (fusion := results.fusions.get((method, scene))) and fusion.error
            },
            "rank": _portable(results.mean_ranks[method]),
            "seconds": _portable(results.seconds(method)),
            "pictures": [url(results.picture(method, scene)) for scene in results.scenes],
        }
        for method in results.methods
    ]
    sources = [
        [(caption, url(path)) for caption, path in results.source_pictures(scene).items()]
        for scene in results.scenes
    ]
    return {
        "scenes": list(results.scenes),
        "sources": sources,
        "methods": methods,
        "metrics": metrics,
        "alpha": statistics.ALPHA,
    }


def _scores(results: Results, method: str, metric: str) -> list[float | str]:
    """Return a method's score on each scene, or the words for why it has none."""
    scores = (results.scores[method, scene, metric] for scene in results.scenes)
    return [
        _portable(score.value) if score.status == "ok" else score.status.replace("_", " ")
        for score in scores
    ]


def _portable(numbers: Any) -> Any:
    """Spell NaN and infinity, which JSON lacks, as the text that JavaScript reads as them."""
    if isinstance(numbers, list):
        return list(map(_portable, numbers))
    return numbers if math.isfinite(numbers) else json.dumps(numbers)


def _undefined_scores(results: Results) -> list[str]:
    undefined, scenes = results.scores.having("undefined"), list(results.scenes)
    return [
        f"{metric} of {method} is undefined on {abridged([scenes[index] for index in struck])}."
        for row, method in enumerate(results.methods)
        for column, metric in enumerate(results.metrics)
        if (struck := undefined[row, :, column].nonzero()[0].tolist())
    ]
