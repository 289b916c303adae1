"""``report.html``, which opens offline from the run folder."""

from pathlib import Path
from urllib.parse import quote

import jinja2

from fusekit.harness import layout
from fusekit.harness.results import Results
from fusekit.report.leaderboard import leaderboard, number


def render_page(results: Results) -> str:
    def picture_url(method: str, scene: str) -> str:
        return quote(layout.picture_path(Path(), method, scene).as_posix())

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("fusekit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html").render(
        results=results, board=leaderboard(results), number=number, picture_url=picture_url
    )
